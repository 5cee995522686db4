/**
 * Sends POST forms in the background, so that an error stands beside its field and nothing typed is lost.
 * A form with data-native is left to the browser.
 */
import { element } from "./dom.js";

function clearError(form) {
  form.querySelectorAll("[data-form-error]").forEach((old) => old.remove());
  form.querySelectorAll("[aria-invalid]").forEach((control) => {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  });
}

export function showError(form, { detail, field, hidden = {} }, submitter) {
  clearError(form);
  for (const [name, value] of Object.entries(hidden)) form.elements[name].value = value;
  const controls = [...form.elements].filter((control) => control.name && control.type !== "hidden");
  const control = field && (controls.find(({ name }) => name === field)
    ?? controls.find(({ name }) => field.startsWith(`${name}.`) || name.startsWith(`${field}.`)));
  const text = control && detail.startsWith(`${field}: `) ? detail.slice(field.length + 2) : detail;
  const message = element("p", { class: "error", role: "alert", id: "form-error", "data-form-error": true }, text);
  const holder = control && control.closest(".field");
  if (holder) {
    holder.append(message);
    for (let part = holder; (part = part.parentElement.closest("details"));) part.open = true;
    control.setAttribute("aria-invalid", "true");
    control.setAttribute("aria-describedby", message.id);
    control.focus();
  } else {
    const actions = submitter?.closest(".actions");
    if (actions && form.contains(actions)) actions.before(message);
    else form.append(message);
  }
  message.scrollIntoView({ block: "center" });
}

function send(form, submitter) {
  const fields = new FormData(form, submitter);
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
  if (event.defaultPrevented || form.getAttribute("method") !== "post" || "native" in form.dataset) return;
  event.preventDefault();
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) return;
  clearError(form);
  send(form, event.submitter);
});
