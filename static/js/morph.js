/** Brings part of a page into line with the server's new HTML. Focus, scroll and what a person entered stay. */
import { Idiomorph } from "./vendor/idiomorph.js";

const ADDED_BY_SCRIPTS = "[data-form-error], .note.draft";
// Idiomorph keeps an element that has the same id on both sides, so whatever holds a person's state gets one.
const IDENTITIES = {
  "a[href]": (link) => link.getAttribute("href"),
  form: (form) => form.getAttribute("action"),
  "input, select, textarea, button[name]": (control) => [
    control.closest("form")?.getAttribute("id"), control.name || control.getAttribute("aria-label"),
    control.matches("button, [type=checkbox], [type=radio]") && control.getAttribute("value"),
  ],
  option: (option) => [option.closest("select")?.id, option.value],
  details: (details) => details.querySelector("summary")?.textContent.replace(/\d+/g, ""),
  ".table": (table) => table.getAttribute("aria-label"),
  "lineup-grid": (grid) => grid.getAttribute("src"),
  [ADDED_BY_SCRIPTS]: () => "",
};
const MARKS_OF_SCRIPTS = ["open", "autocomplete", "aria-invalid", "aria-describedby"];
const ENTERED = ["value", "checked", "selected"];
// The forms, and the controls outside any, that a person has changed. Their hidden fields stay with them.
let edited;

function isEdited(control) {
  if (control.matches("[type=checkbox], [type=radio]")) return control.checked !== control.defaultChecked;
  if (!control.options) return control.value !== control.defaultValue;
  return control.selectedIndex !== Math.max([...control.options].findIndex((option) => option.defaultSelected), 0);
}

const holderOf = (control) => control.closest("form") ?? control.closest("select") ?? control;

function identify(root) {
  for (const [selector, identity] of Object.entries(IDENTITIES)) {
    const seen = new Map();
    for (const node of root.querySelectorAll(selector)) {
      if (node.hasAttribute("id")) continue;
      const name = encodeURIComponent(`${node.localName}:${identity(node)}`);
      seen.set(name, (seen.get(name) ?? 0) + 1);
      node.setAttribute("id", `${name}-${seen.get(name)}`);
    }
  }
}

const callbacks = {
  beforeNodeMorphed(node, next) {
    // These two fill themselves in.
    if (node.dataset?.job) return !next.dataset.job;
    if (node.localName !== "lineup-grid") return true;
    for (const name of node.constructor.observedAttributes) {
      if (!next.hasAttribute(name)) node.removeAttribute(name);
      else if (next.getAttribute(name) !== node.getAttribute(name)) node.setAttribute(name, next.getAttribute(name));
    }
    return false;
  },
  beforeAttributeUpdated(name, node) {
    const isEntered = ENTERED.includes(name) && node.matches("input, option, textarea");
    return !MARKS_OF_SCRIPTS.includes(name) && !(isEntered && edited.has(holderOf(node)));
  },
  beforeNodeRemoved: (node) => !node.matches?.(ADDED_BY_SCRIPTS),
};

export function morph(part, next) {
  const focused = document.activeElement;
  edited = new Set([...part.querySelectorAll("input, select, textarea")].filter(isEdited).map(holderOf));
  identify(part);
  identify(next);
  Idiomorph.morph(part, next, { callbacks, restoreFocus: false });
  // In some browsers an element that is moved loses the focus.
  if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
  part.dispatchEvent(new Event("morphed", { bubbles: true }));
}
