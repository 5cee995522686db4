/** Picking a panel before a reveal, and showing that pick after it. */
import "./lineup-grid.js";

document.addEventListener("change", ({ target }) => {
  if (!target.matches("lineup-grid")) return;
  const form = target.closest("form");
  form.elements.pick.value = target.picks[0];
  form.querySelector("[data-picked]").textContent = `You picked plot ${target.picks[0]}.`;
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-enlarge]")) target.form.querySelector("lineup-grid").enlarge();
});

for (const holder of document.querySelectorAll("[data-pick]")) {
  holder.querySelector("lineup-grid").picks = [Number(holder.dataset.pick)];
}
