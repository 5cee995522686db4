/**
 * A second tap changes nothing. After each tap a clear shield lies under the finger for a moment,
 * so whatever has moved there meanwhile cannot be hit. The rest of the page stays live.
 */
import { element } from "../dom.js";

const SHIELD_MS = 500;
const CONTROLS = "button, a, label, input";
// Where a quick second tap is meant.
const REPEATABLE = "[data-repeatable], textarea, input:not([type=checkbox], [type=radio])";

let tapped, timer, isMouse;
const shield = element("div", {
  class: "tap-shield", "aria-hidden": "true",
  onmousedown: (event) => event.preventDefault(),
  onclick: keepUp,
  ondblclick: () => isMouse && tapped.dispatchEvent(new MouseEvent("dblclick")),
});

function keepUp() {
  clearTimeout(timer);
  timer = setTimeout(() => shield.remove(), SHIELD_MS);
}

export function ignoreSecondTaps() {
  addEventListener("pointerdown", (event) => { isMouse = event.pointerType === "mouse"; }, true);
  addEventListener("click", ({ target, detail, clientX, clientY }) => {
    const control = target.closest(CONTROLS) ?? (target.matches(".modal") && target);
    // A click that the keyboard made has no count.
    if (!detail || !control || target.closest(REPEATABLE)) return;
    tapped = control;
    Object.assign(shield.style, { left: `${clientX}px`, top: `${clientY}px` });
    document.body.append(shield);
    keepUp();
  }, true);
  // Enter, held down, would press each button that takes the focus.
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter" && event.target.matches("button")) event.preventDefault();
  }, true);
}
