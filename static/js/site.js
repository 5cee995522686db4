/** What every researcher's page can use. */
import "./drafts.js";
import "./forms.js";
import "./lineup-grid.js";
import "./live.js";

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const input = target.previousElementSibling;
  input.select();
  // The clipboard API is missing over plain HTTP, as on a classroom's network.
  if (navigator.clipboard) await navigator.clipboard.writeText(input.value);
  else document.execCommand("copy");
  target.textContent = "Copied";
  setTimeout(() => { target.textContent = "Copy"; }, 1500);
});

// In a [data-picker], [data-filter] hides rows and [data-all] ticks those that are left.
const rowsOf = (control) => control.closest("[data-picker]").querySelectorAll("tbody tr");

function filterRows(filter) {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const row of rowsOf(filter)) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
}

document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-picker] [data-filter]")) filterRows(target);
  else if (target.matches("[data-picker] [data-all]")) {
    for (const row of rowsOf(target)) if (!row.hidden) row.querySelector("[type=checkbox]").checked = target.checked;
  }
});
document.addEventListener("morphed", () => document.querySelectorAll("[data-picker] [data-filter]").forEach(filterRows));

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("[data-filter]")) event.preventDefault();
});
