/** Imported lineups as witnesses will get them, with sliders for their margins. */
import "./lineup-grid.js";
import { element } from "./dom.js";

const form = document.querySelector(".region-editor");
const stage = form.querySelector("[data-drafts]");
const which = form.querySelector("[data-which]");
const about = form.querySelector("[data-about]");
const sliders = [...form.querySelectorAll("[data-side]")];
const drafts = JSON.parse(stage.dataset.drafts);
const fits = form.querySelector("[data-fits]");
const needsALook = (draft) => draft.is_unclear && !draft.fits;
const current = () => drafts[which.value];

function regionsOf({ margins: { left, top, right, bottom }, rows, columns, panels }) {
  const [width, height] = [(1 - left - right) / columns, (1 - top - bottom) / rows];
  return Array.from({ length: panels }, (_, index) =>
    [left + (index % columns) * width, top + Math.floor(index / columns) * height, width, height]);
}

function draw() {
  const draft = current();
  const { src, panels, columns, margins } = draft;
  const grid = element("lineup-grid", { src, panels, columns, regions: margins && JSON.stringify(regionsOf(draft)) });
  stage.replaceChildren(grid);
}

function showMargins() {
  for (const slider of sliders) {
    slider.value = current().margins[slider.dataset.side] * 100;
    slider.ariaValueText = slider.nextElementSibling.textContent = `${Number(slider.value).toFixed(1)}%`;
  }
  const whole = drafts.filter((draft) => draft.margins && !needsALook(draft));
  fits.parentElement.hidden = !current().is_unclear;
  fits.checked = Boolean(current().fits);
  form.elements.margins.value = JSON.stringify(Object.fromEntries(whole.map((draft) => [draft.number, draft.margins])));
}

function show() {
  const { margins, panels, rows, factors } = current();
  const layout = margins ? `${panels} panels in ${rows} rows, shown uncut` : `${panels} panels, shuffled`;
  about.textContent = [layout, ...Object.entries(factors).map((pair) => pair.join(": "))].join(" · ");
  form.querySelector("[data-sliders]").hidden = !margins;
  if (margins) showMargins();
  draw();
}

form.addEventListener("input", ({ target }) => {
  if (target === fits) current().fits = fits.checked;
  if (!target.dataset.side) return show();
  current().margins[target.dataset.side] = Number(target.value) / 100;
  showMargins();
  // Moving the outlines, rather than drawing again, keeps the image from flickering.
  const boxes = regionsOf(current());
  stage.querySelectorAll(".panel").forEach((panel, index) => {
    ["left", "top", "width", "height"].forEach((side, i) => { panel.style[side] = `${boxes[index][i] * 100}%`; });
  });
});

form.addEventListener("change", ({ target }) => target.dataset.side && draw());

form.addEventListener("click", ({ target }) => {
  if (target.dataset.step) {
    which.value = (Number(which.value) + Number(target.dataset.step) + drafts.length) % drafts.length;
    show();
  } else if ("toAll" in target.dataset) {
    const { margins, rows, columns } = current();
    const alike = drafts.filter((draft) => draft.margins && draft.rows === rows && draft.columns === columns);
    for (const draft of alike) Object.assign(draft, { margins: { ...margins }, fits: !needsALook(current()) });
    showMargins();
    about.textContent = `These margins now hold for ${alike.length} of the ${drafts.length} lineups.`;
  }
});

// The server names the first lineup that still needs a look, so show that one.
form.addEventListener("submit", () => {
  if (!drafts.some(needsALook)) return;
  which.value = drafts.findIndex(needsALook);
  show();
});

// A slider may have been moved before this script loaded.
for (const slider of sliders) {
  const wasMoved = Number(slider.value) !== Number(slider.defaultValue);
  if (wasMoved && current().margins) current().margins[slider.dataset.side] = Number(slider.value) / 100;
}
show();
