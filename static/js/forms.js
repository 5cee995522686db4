/**
 * Sends POST forms in the background, so that an error stands beside its field and nothing typed is lost.
 * A form with data-native is left to the browser. One that the server has accepted gets the event "sent".
 */
import { element, labelOf, submitterOf, unfold } from "./dom.js";
import { hasUnsaved } from "./drafts.js";

const UNSAVED = "The design has changes that you did not save. Go on without them?";

const isOurs = (form) => form?.getAttribute("method") === "post" && !("native" in form.dataset);
const errorMessage = (text) => element("p", { class: "error", role: "alert", id: "form-error", "data-form-error": true }, text);

export function clearError(form) {
  form.querySelectorAll("[data-form-error]").forEach((old) => old.remove());
  form.querySelectorAll("[aria-invalid]").forEach((control) => {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  });
}

/** Puts a refusal beside its field, and gives that control. Undefined if the form shows no such field. */
export function markField(form, { detail, field, question, choices }) {
  const controls = [...form.elements].filter((control) =>
    control.name && control.type !== "hidden" && control.closest(".field") && !control.closest("[hidden]"));
  const control = field ? controls.find(({ name }) => name === field)
    ?? controls.find(({ name }) => field.startsWith(`${name}.`) || name.startsWith(`${field}.`)) : undefined;
  if (!control) return;
  if (question) {
    detail = question;
    control.replaceChildren(new Option("Choose a reading", ""), ...choices.map(({ label, options }) => new Option(label, options[field])));
  }
  control.closest(".field").append(errorMessage(detail.startsWith(`${field}: `) ? detail.slice(field.length + 2) : detail));
  unfold(control);
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-describedby", "form-error");
  return control;
}

export function showError(form, problem, submitter) {
  clearError(form);
  for (const [name, value] of Object.entries(problem.hidden ?? {})) form.elements[name].value = value;
  const control = markField(form, problem);
  const actions = submitter?.closest(".actions");
  if (control) control.focus();
  else if (actions && form.contains(actions)) actions.before(errorMessage(problem.detail));
  else form.append(errorMessage(problem.detail));
  form.querySelector("[data-form-error]").scrollIntoView({ block: "center" });
}

function send(form, submitter) {
  const fields = new FormData(form);
  if (submitter?.name) fields.append(submitter.name, submitter.value);
  const request = new XMLHttpRequest();
  const progress = element("progress", { "aria-label": "Working" });
  const slow = setTimeout(() => form.append(progress), 600);
  const finish = () => {
    clearTimeout(slow);
    progress.remove();
    form.ariaBusy = null;
  };
  form.ariaBusy = "true";
  request.upload.onprogress = ({ loaded, total }) => {
    if (loaded < total) progress.value = loaded / total;
    else progress.removeAttribute("value");
  };
  request.onerror = () => {
    finish();
    showError(form, { detail: "The server could not be reached. What you typed is still here: try again." }, submitter);
  };
  request.onload = () => {
    const type = request.getResponseHeader("Content-Type") ?? "";
    const destination = request.getResponseHeader("Location");
    if (request.status < 400) form.dispatchEvent(new Event("sent", { bubbles: true }));
    if (request.status >= 400) {
      finish();
      const detail = request.status === 413 ? "That is too large to send." : `The server answered ${request.status}.`;
      showError(form, type.includes("json") ? JSON.parse(request.responseText) : { detail }, submitter);
    } else if (type.includes("html")) {
      finish();
      const answer = new DOMParser().parseFromString(request.responseText, "text/html");
      document.querySelector("main").replaceWith(answer.querySelector("main"));
      (document.querySelector("main .note") ?? document.body).scrollIntoView({ block: "nearest" });
      document.dispatchEvent(new Event("replaced"));
    } else {
      // The form stays busy until the next page is there; Back may restore this one.
      addEventListener("pageshow", finish, { once: true });
      const next = new URL(destination ?? location.href, location.href);
      const isThisPage = next.pathname === location.pathname && next.search === location.search;
      if (isThisPage) location.reload();
      else location.assign(next);
    }
  };
  request.open("POST", submitter?.getAttribute("formaction") ?? form.getAttribute("action"));
  request.setRequestHeader("X-Form", "1");
  request.send(form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields));
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || !isOurs(form)) return;
  event.preventDefault();
  const submitter = submitterOf(form);
  const question = hasUnsaved(form.dataset.freezes) ? UNSAVED : submitter?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) return;
  clearError(form);
  send(form, submitter);
});

// Browsers let Enter press a form's first button, whatever that does. Here it presses only the next
// one with data-enter, which marks a button that does no harm if the form is half filled in.
document.addEventListener("keydown", (event) => {
  const field = event.target;
  const isField = field.matches?.("input:not([type=submit], [type=button], [type=file])");
  if (event.key !== "Enter" || event.isComposing || event.defaultPrevented || !isField || !isOurs(field.form)) return;
  event.preventDefault();
  const controls = [...field.form.elements];
  if (!field.matches("[data-filter]")) controls.slice(controls.indexOf(field)).find(({ dataset }) => "enter" in dataset)?.click();
});

// A browser says nothing about an invalid field that it cannot show.
document.addEventListener("invalid", ({ target }) => {
  unfold(target);
  if (!target.closest("[hidden]") || !isOurs(target.form)) return;
  const detail = `“${labelOf(target)}”, which another choice now hides: ${target.validationMessage}`;
  showError(target.form, { detail }, submitterOf(target.form));
}, true);
