/** For forms whose fields depend on each other, and which the server therefore draws again. */
import { csrfToken, element, siteUrl } from "./dom.js";

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-tick-all]")) return;
  const boxes = [...target.closest("fieldset").querySelectorAll("input")];
  const tick = boxes.some(({ checked }) => !checked);
  for (const box of boxes) box.checked = tick;
  boxes[0].dispatchEvent(new Event("input", { bubbles: true }));
});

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

/** Like a refusal of the form, but it leaves the focus where the researcher is typing. Null clears it. */
export function showProblem(form, problem) {
  form.querySelectorAll("[data-form-error]").forEach((old) => old.remove());
  for (const control of form.querySelectorAll("[aria-invalid]")) {
    control.ariaInvalid = null;
    control.removeAttribute("aria-describedby");
  }
  const control = problem?.field && [...form.elements].find(({ name, type }) =>
    type !== "hidden" && (name === problem.field || name.startsWith(`${problem.field}.`)));
  const holder = control && control.closest(".field");
  if (!holder) return;
  holder.append(element("p", { class: "error", role: "alert", id: "form-error", "data-form-error": true }, problem.detail));
  for (let part = holder; (part = part.parentElement.closest("details"));) part.open = true;
  control.ariaInvalid = "true";
  control.setAttribute("aria-describedby", "form-error");
}

/**
 * Has the server check `form` after each change, one request at a time, and redraws its [data-choices].
 * `show(answer, isCurrent)` gets the answer to the latest change only.
 */
export function keepChecked(form, path, { onChange = () => {}, onAnswer = () => {}, show }) {
  let changes = 0;
  let timer;
  let queue = Promise.resolve();
  let pending = {};

  async function check(change) {
    const isCurrent = () => change === changes;
    if (!isCurrent()) return;
    const answer = await post(path, form, pending)
      .then(async (response) => (response.ok ? response.json() : { error: await response.json() }))
      .catch(() => ({ error: { detail: "The server could not be reached. Change any choice to try again." } }));
    onAnswer(answer);
    if (!isCurrent()) return;
    pending = {};
    if (answer.before) form.elements.before.value = answer.before;
    if (answer.form) redraw(form.querySelector("[data-choices]"), answer.form);
    showProblem(form, answer.error);
    show(answer, isCurrent);
  }

  function changed(wait = 0, more = {}) {
    const change = ++changes;
    Object.assign(pending, more);
    onChange();
    clearTimeout(timer);
    timer = setTimeout(() => { queue = queue.then(() => check(change)); }, wait);
  }

  // A browser that restores typed values after Back would put them in fields of another kind.
  form.autocomplete = "off";
  form.addEventListener("input", ({ target }) => changed(target.matches("select, [type=checkbox], [type=radio]") ? 0 : 400));
  changed();
  return changed;
}
