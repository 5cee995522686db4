/** The forms before the trials. */
import { element } from "../dom.js";
import { become, config, say, sheet, show, viewport } from "./context.js";
import { showEnding } from "./ending.js";
import { post, witnessUrl } from "./network.js";
import { footer } from "./person.js";

const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

/** Runs `send` with the form's buttons off. Gives whether it succeeded; a refusal is shown on the form. */
async function isAccepted(form, send) {
  const buttons = form.querySelectorAll("button");
  buttons.forEach((button) => { button.disabled = true; });
  try {
    await send(new FormData(form));
    return true;
  } catch (refusal) {
    form.querySelector(".error").textContent = refusal.message;
    buttons.forEach((button) => { button.disabled = false; });
    form.elements[refusal.problem?.field]?.focus();
    return false;
  }
}

function untilAccepted(form, send) {
  show(form);
  return new Promise((resolve) => form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (await isAccepted(form, send)) resolve();
  }));
}

async function join(consent, fields) {
  try {
    const { token } = await post(config.join_url, {
      consent, nickname: fields.get("nickname"), unique_name: true, viewport: viewport(),
      external_id: config.external_id, resume_key: config.resume_key, version: config.version,
    });
    become(token);
  } catch (refusal) {
    // The study has gained a consent form since this page was loaded.
    if (refusal.problem?.field === "consent") return location.reload();
    const ending = refusal.problem?.ending;
    if (!ending || ending.kind === "not_open") throw refusal;
    showEnding(ending);
  }
}

function moveHere() {
  const form = fromTemplate("move");
  form.elements.back.addEventListener("click", () => location.reload());
  return untilAccepted(form, async (fields) => become((await post(config.move_url, { device_code: fields.get("device_code") })).token));
}

/** Resolves once the witness has joined, or has been shown why not. */
export function welcome() {
  if (config.turned_away) return showEnding(config.turned_away);
  const form = fromTemplate("welcome");
  const { agree, decline, move } = form.elements;
  show(form);
  return new Promise((resolve) => {
    const send = async (consent) => (await isAccepted(form, (fields) => join(consent, fields))) && resolve();
    // Only a press of its own button is consent: Enter in the name's field is not.
    agree?.addEventListener("click", () => form.reportValidity() && send(true));
    decline?.addEventListener("click", () => send(false));
    move?.addEventListener("click", () => resolve(moveHere()));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (agree) agree.focus();
      else send(null);
    });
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
    element("p", { class: "error", role: "alert" }), element("button", { class: "primary large" }, say("continue")), footer()));
  return untilAccepted(form, (given) =>
    post(witnessUrl("background"), { answers: questions.map((_, name) => given.get(name) ?? "") }).catch((refusal) => {
      // The study has ended for this witness, and the next step says how.
      if (refusal.status !== 409) throw refusal;
    }));
}
