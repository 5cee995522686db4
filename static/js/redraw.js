/** For forms whose fields depend on each other, and which the server therefore draws again. */
import { csrfToken, siteUrl } from "./dom.js";

/** Posts a form's fields, and any more, without submitting it. */
export function post(path, form, more = {}) {
  const body = new URLSearchParams([...new FormData(form)].filter(([, value]) => typeof value === "string"));
  for (const [name, value] of Object.entries({ csrf: csrfToken(), ...more })) body.set(name, value);
  return fetch(siteUrl(path), { method: "POST", body, headers: { "X-Form": "1" } });
}

/** Replaces what is in `part`, and keeps the focus, the caret and whatever was unfolded. */
export function redraw(part, html) {
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  const unfolded = [...part.querySelectorAll("details[open]")].map(({ id }) => id);
  part.replaceChildren(...new DOMParser().parseFromString(html, "text/html").body.firstElementChild.children);
  for (const details of part.querySelectorAll("details")) details.open ||= unfolded.includes(details.id);
  if (!focused) return;
  const isTick = ["checkbox", "radio"].includes(focused.type);
  const again = [...part.querySelectorAll("[name]:not([type=hidden])")]
    .find(({ name, value }) => name === focused.name && (!isTick || value === focused.value));
  again?.focus({ preventScroll: !isTick });
  if (again?.type === "text") again.setSelectionRange(focused.selectionStart, focused.selectionEnd);
}
