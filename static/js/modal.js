/** A box over the page that holds the keyboard until it is closed. Safari has no <dialog> before 15.4. */
import { element } from "./dom.js";

const CLOSING_KEYS = ["Escape", "PageUp", "PageDown"];

/** Shows `box`, and gives the function that closes it. `onClose` runs once the focus is back. */
export function openModal(box, onClose = () => {}) {
  const opener = document.activeElement;
  const behind = [...document.body.children].filter((part) => !part.hasAttribute("aria-hidden"));
  const backdrop = element("div", { class: "modal", onclick: ({ target }) => target === backdrop && close(), onkeydown }, box);

  function close() {
    if (!backdrop.isConnected) return;
    backdrop.remove();
    for (const part of behind) part.removeAttribute("aria-hidden");
    opener?.focus({ preventScroll: true });
    onClose();
  }

  function onkeydown(event) {
    event.stopPropagation();
    // A clicker has only the page keys; where the box scrolls, they are for that.
    if (event.key === "Escape" || (CLOSING_KEYS.includes(event.key) && box.scrollHeight <= box.clientHeight)) return close();
    if (event.key !== "Tab") return;
    const stops = [...box.querySelectorAll("a[href], button:enabled, input:enabled")];
    const place = stops.indexOf(document.activeElement);
    const next = event.shiftKey ? Math.max(place, 0) - 1 : place + 1;
    stops[(next + stops.length) % stops.length]?.focus();
    event.preventDefault();
  }

  for (const [name, value] of Object.entries({ role: "dialog", "aria-modal": true, tabindex: -1 })) box.setAttribute(name, value);
  document.body.append(backdrop);
  (box.querySelector("[autofocus]") ?? box).focus();
  for (const part of behind) part.setAttribute("aria-hidden", true);
  return close;
}
