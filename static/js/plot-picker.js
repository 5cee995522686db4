/** Gives a [data-plot-picker] the fields of the kind of plot that is chosen. */
import { post, redraw } from "./redraw.js";

document.addEventListener("change", async ({ target }) => {
  const picker = target.closest("[data-plot-picker]");
  if (!picker || target.name !== "plot.kind") return;
  const kind = target.value;
  const response = await post("/lineups/plot-picker", target.form);
  const html = await response.text();
  if (response.ok && picker.querySelector("[name='plot.kind']").value === kind) redraw(picker, html);
});
