/** Gives a [data-plot-picker] the fields of the kind of plot that is chosen. */
import { keepTogether } from "./drafts.js";
import { controlsOf, fill } from "./fields.js";
import { post, redraw } from "./redraw.js";

const picker = document.querySelector("[data-plot-picker]");
const form = picker.closest("form");
let turns = 0;

async function drawFor(entries) {
  const turn = ++turns;
  const response = await post("/lineups/plot-picker", entries).catch(() => null);
  const html = await response?.text();
  if (response?.ok && turn === turns) redraw(picker, html);
}

picker.addEventListener("change", ({ target }) => target.name === "plot.kind" && drawFor(new FormData(form)));
keepTogether(form, {
  label: "The plot",
  holds: (control) => picker.contains(control),
  async rebuild(entries) {
    await drawFor(entries);
    fill(controlsOf(picker), entries);
  },
});
