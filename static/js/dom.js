/** Makes an element. Strings become text, never markup; false, null and undefined are left out. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter((child) => child !== false && child != null && child !== ""));
  return node;
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Safari 15 has no AbortSignal.timeout. */
export function timeLimit(milliseconds) {
  const request = new AbortController();
  setTimeout(() => request.abort(), milliseconds);
  return request.signal;
}

/** Whether too-old.js has turned this browser away. */
export const isTooOld = document.getElementById("too-old")?.hidden === false;

export const csrfToken = () => document.querySelector("meta[name=csrf]")?.content ?? "";

/** The address of a path of this site, under whatever prefix it is served. */
export const siteUrl = (path) => new URL(`../..${path}`, import.meta.url).href;

/** Opens every folded section that hides `node`. */
export function unfold(node) {
  for (let part = node; (part = part.parentElement?.closest("details"));) part.open = true;
}

export function labelOf(control) {
  const isTick = ["checkbox", "radio"].includes(control.type);
  const label = (isTick && control.closest("fieldset.field")?.querySelector("legend"))
    || (control.labels?.[0]?.querySelector(".label") ?? control.labels?.[0]);
  return control.getAttribute("aria-label") ?? label?.textContent.trim() ?? control.name;
}

// Safari 15 has no `event.submitter`. Enter, too, submits a form by a click on a button.
let pressed = null;
document.addEventListener("click", ({ target }) => {
  const button = target.closest?.("button, input");
  pressed = button?.type === "submit" ? button : null;
}, true);

/** The button by which `form` is being submitted. */
export const submitterOf = (form) => (pressed?.form === form ? pressed : null);
