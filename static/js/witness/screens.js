/** The screens before and after the trials. */
import { element, submitterOf } from "../dom.js";
import { config, memory, remember, say, show, startAfresh, viewport } from "./context.js";
import { post, witnessUrl } from "./network.js";

export function sheet(title, ...content) {
  return element("div", { class: "sheet" }, element("h1", { tabindex: -1 }, title), ...content);
}

/** Calls `send` at each submission until one succeeds, showing each refusal on the form. */
function untilAccepted(form, send) {
  show(form);
  return new Promise((resolve) => form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const buttons = form.querySelectorAll("button");
    buttons.forEach((button) => { button.disabled = true; });
    try {
      resolve(await send(new FormData(form), submitterOf(form)));
    } catch (refusal) {
      form.querySelector(".error").textContent = refusal.message;
      buttons.forEach((button) => { button.disabled = false; });
    }
  }));
}

/** Resolves once the witness has joined, or has been shown why not. */
export function welcome() {
  const form = document.getElementById("welcome").content.firstElementChild.cloneNode(true);
  return untilAccepted(form, async (fields, submitter) => {
    try {
      const { token } = await post(config.join_url, {
        consent: submitter?.value !== "decline", nickname: fields.get("nickname"), viewport: viewport(),
        external_id: config.external_id, resume_key: config.resume_key, version: config.version,
      });
      remember({ token, draft: null, unsent: null });
    } catch (refusal) {
      const ending = refusal.problem?.ending;
      if (!ending || ending.kind === "not_open") throw refusal;
      showEnding(ending);
    }
  });
}

export function askQuestions(questions) {
  const fields = questions.map(({ label, options, required }, name) => {
    const wording = required ? label : `${label} (${say("optional")})`;
    return options.length
      ? element("fieldset", {}, element("legend", {}, wording), options.map((value) =>
        element("label", { class: "choice" }, element("input", { type: "radio", name, value, required }), value)))
      : element("div", { class: "field" }, element("label", {},
        element("span", { class: "label" }, wording), element("input", { name, required, maxlength: 500 })));
  });
  const form = element("form", {}, sheet(say("questions"), fields,
    element("p", { class: "error", role: "alert" }), element("button", { class: "primary large" }, say("continue"))));
  return untilAccepted(form, (given) =>
    post(witnessUrl("background"), { answers: questions.map((_, name) => given.get(name) ?? "") }));
}

export function withdrawButton() {
  async function withdraw() {
    if (!confirm(say("withdraw_confirm"))) return;
    await post(witnessUrl("withdraw"), {});
    remember({ draft: null, unsent: null });
    location.reload();
  }
  return element("button", { type: "button", class: "link", onclick: withdraw }, say("withdraw"));
}

export function showEnding({ kind, message, debrief_html: debriefHtml, code, redirect_url: destination }) {
  const debrief = element("div", { class: "prose", dir: "auto" });
  debrief.innerHTML = debriefHtml ?? ""; // Cleaned by the server.
  const canRetry = kind === "unsuitable_device";
  show(sheet(say("thanks"),
    element("p", { class: "lead" }, message),
    debrief,
    code && element("div", { class: "card" }, element("span", { class: "label" }, say("code")), element("p", { class: "code" }, code)),
    element("div", { class: "actions" },
      canRetry && element("button", { class: "primary large", onclick: () => location.reload() }, say("try_again")),
      destination && element("a", { class: canRetry ? "button large" : "button primary large", href: destination, target: "_top" }, say("return"))),
    memory.token && element("div", { class: "actions" },
      kind !== "withdrawn" && withdrawButton(),
      !config.external_id && !config.live && element("button", { class: "link", onclick: startAfresh }, say("someone_else")))));
  // Once only, so that Back shows the code again; and never from under a debrief, which takes time to read.
  const leavesNow = destination && !debriefHtml && !canRetry && !config.preview && memory.left !== destination;
  if (leavesNow && self === top) {
    remember({ left: destination });
    setTimeout(() => location.assign(destination), 2000);
  }
}
