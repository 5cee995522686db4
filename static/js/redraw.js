/** For forms whose fields depend on each other, and which the server therefore draws again. */
import { csrfToken, siteUrl } from "./dom.js";
import { keepTogether } from "./drafts.js";
import { controlsOf, entriesOf } from "./fields.js";
import { clearError, markField } from "./forms.js";

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-tick-all]")) return;
  const boxes = [...target.closest("fieldset").querySelectorAll("input")];
  const tick = boxes.some(({ checked }) => !checked);
  for (const box of boxes) box.checked = tick;
  boxes[0].dispatchEvent(new Event("input", { bubbles: true }));
});

/** Posts fields, and any more, without submitting their form. */
export function post(path, entries, more = {}) {
  const body = new URLSearchParams([...entries].filter(([, value]) => typeof value === "string"));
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
  clearError(form);
  if (problem) markField(form, problem);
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
  const choices = form.querySelector("[data-choices]");

  async function ask(entries, more) {
    const answer = await post(path, entries, more)
      .then(async (response) => (response.ok ? response.json() : { error: await response.json() }))
      .catch(() => ({ error: { detail: "The server could not be reached. Change any choice to try again." } }));
    onAnswer(answer);
    return answer;
  }

  function follow(answer) {
    if (answer.before) form.elements.before.value = answer.before;
    if (answer.form) redraw(choices, answer.form);
  }

  async function check(change) {
    const isCurrent = () => change === changes;
    if (!isCurrent()) return;
    const answer = await ask(new FormData(form), pending);
    if (!isCurrent()) return;
    pending = {};
    follow(answer);
    showProblem(form, answer.error);
    show(answer, isCurrent);
  }

  const holds = (control) => choices.contains(control) || control.name === "before";

  async function rebuild(entries) {
    changes++;
    // Until it is redrawn, the form would send other choices than those that the researcher expects.
    form.ariaBusy = "true";
    choices.inert = true;
    follow(await ask([...entriesOf(controlsOf(form).filter((control) => !holds(control))), ...entries], { redraw: "1" }));
    form.ariaBusy = null;
    choices.inert = false;
    changed();
  }

  function changed(wait = 0, more = {}) {
    const change = ++changes;
    Object.assign(pending, more);
    onChange();
    clearTimeout(timer);
    timer = setTimeout(() => { queue = queue.then(() => check(change)); }, wait);
  }

  keepTogether(form, { label: "The choice of data, plot and decoys", holds, rebuild: (entries) => (queue = queue.then(() => rebuild(entries))) });
  form.addEventListener("input", ({ target }) => changed(target.matches("select, [type=checkbox], [type=radio]") ? 0 : 400));
  changed();
  return changed;
}
