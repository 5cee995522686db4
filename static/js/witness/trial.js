/** One trial: show the lineup, take a pick, and get it onto the server's disk. */
import { element } from "../dom.js";
import "../lineup-grid.js";
import { config, memory, remember, say, show, viewport } from "./context.js";
import { loadImage, post, Refusal, witnessUrl } from "./network.js";
import { withdrawButton } from "./screens.js";

// The clock lives in the remembered draft, so that it runs on through a reload.
function noteVisibility() {
  const { draft } = memory;
  if (!draft) return;
  const hidden = draft.hidden + (draft.hiddenSince ? Date.now() - draft.hiddenSince : 0);
  remember({ draft: { ...draft, hidden, hiddenSince: document.hidden ? Date.now() : null } });
}
document.addEventListener("visibilitychange", noteVisibility);

/** Sends the confirmed answer that this browser holds. It is forgotten only when the server has replied. */
export async function sendUnsent() {
  try {
    const receipt = await post(witnessUrl("answers"), memory.unsent, "offline_pick");
    remember({ unsent: null, draft: null });
    return receipt;
  } catch (refusal) {
    remember({ unsent: null });
    throw refusal;
  }
}

export async function lineupGrid(step, attributes = {}) {
  const grid = element("lineup-grid", {
    src: await loadImage(step.image_url), panels: step.panels, columns: step.columns,
    regions: step.regions && JSON.stringify(step.regions), ...attributes,
  });
  grid.texts = config.texts;
  return grid;
}

function choices(legend, type, name, labels, valueOf) {
  return labels.length > 0 && element("fieldset", {}, element("legend", {}, say(legend)),
    labels.map((label, index) => element("label", { class: "choice" },
      element("input", { type, name, value: valueOf(label, index), required: type === "radio" }), label)));
}

function extraQuestions() {
  return [
    choices("reasons", "checkbox", "reasons", config.reasons, (label) => label),
    config.ask_comment && element("div", { class: "field" }, element("label", {},
      element("span", { class: "label" }, say("comment")), element("textarea", { name: "comment", rows: 2, maxlength: 2000 }))),
    choices("confidence", "radio", "confidence", config.confidence, (_, index) => index + 1),
  ];
}

function heading(step) {
  const prompt = step.instructed_panel
    ? say("prompt_check", { panel: step.instructed_panel })
    : say(step.max_picks > 1 ? "prompt_several" : "prompt", { count: step.max_picks, total: step.panels });
  const progress = say(step.practice ? "practice" : "progress", { done: step.number, total: step.total });
  return element("header", {},
    (step.total > 1 || step.practice) && [
      element("p", { class: "hint" }, progress),
      element("progress", { value: step.number - 1, max: step.total, "aria-label": progress }),
    ],
    element("h1", { tabindex: -1 }, prompt),
    step.notice && element("p", { class: "note" }, step.notice));
}

function showFeedback(form, grid, { found, real_panel: real, explanation }) {
  const verdict = real ? say(found ? "found" : "missed", { panel: real }) : say("all_decoys");
  if (real) grid.setAttribute("real", real);
  form.querySelector(".extras").replaceChildren(explanation ? element("p", { dir: "auto", tabindex: 0 }, explanation) : "");
  return new Promise((onclick) => {
    const next = element("button", { type: "button", class: "primary", onclick }, say("continue"));
    form.querySelector(".bar").replaceChildren(
      element("p", { class: found ? "verdict note good" : "verdict note", role: "status" }, verdict), next);
    grid.querySelector(".real")?.scrollIntoView({ block: "center" });
    next.focus({ preventScroll: true });
  });
}

/** Resolves with the receipt once the answer is stored; rejects if the trial is no longer open. */
export async function runTrial(step) {
  const grid = await lineupGrid(step, { "max-picks": step.max_picks });
  let cannotTell = false;
  const confirm = element("button", { class: "primary" });
  const pass = config.allow_cannot_tell && element("button", {
    type: "button", onclick: () => { grid.picks = []; update(!cannotTell); },
  }, say("cannot_tell"));
  const error = element("p", { class: "error", role: "alert" });
  const enlarge = element("button", { type: "button", onclick: () => grid.enlarge() }, say("enlarge"));
  const extras = element("div", { class: "extras" }, !step.instructed_panel && extraQuestions());
  const form = element("form", { class: "trial", "data-trial": step.trial_id },
    heading(step), grid,
    element("div", { class: "answer" }, extras, element("div", { class: "bar" }, error, enlarge, pass, confirm)),
    element("div", { class: "leave" }, withdrawButton()));

  function update(passing) {
    const { picks } = grid;
    cannotTell = passing;
    if (pass) pass.ariaPressed = String(cannotTell);
    confirm.disabled = !picks.length && !cannotTell;
    form.classList.toggle("answering", !confirm.disabled);
    confirm.textContent = picks.length ? say("confirm", { panel: picks.join(", ") }) : say(cannotTell ? "confirm_none" : "pick_first");
    remember({ draft: { ...memory.draft, picks } });
  }

  function setSending(sending) {
    grid.setAttribute("max-picks", sending ? 0 : step.max_picks);
    for (const control of form.querySelectorAll(".bar button, .extras :is(input, textarea)")) control.disabled = sending;
    if (sending) confirm.textContent = say("saving");
    else update(cannotTell);
  }

  show(form);
  if (memory.draft?.trial !== step.trial_id) remember({ draft: { trial: step.trial_id, picks: [], hidden: 0 } });
  grid.picks = memory.draft.picks;
  grid.addEventListener("change", () => update(false));
  update(false);
  grid.shown.then((shape) => {
    form.style.setProperty("--shape", shape);
    remember({ draft: { shownAt: Date.now(), ...memory.draft } });
    noteVisibility();
    if (step.next_image_url) loadImage(step.next_image_url);
  });

  const receipt = await new Promise((resolve, reject) => form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const fields = new FormData(form);
    const { shownAt = Date.now(), hidden } = memory.draft;
    remember({
      unsent: {
        trial_id: step.trial_id, picks: grid.picks, reasons: fields.getAll("reasons"), comment: fields.get("comment") ?? "",
        confidence: Number(fields.get("confidence")) || null, viewport: viewport(),
        seconds: Math.max(Date.now() - shownAt, 0) / 1000, hidden_seconds: Math.max(hidden, 0) / 1000,
      },
    });
    setSending(true);
    try {
      resolve(await sendUnsent());
    } catch (refusal) {
      if (!(refusal instanceof Refusal) || refusal.status !== 422) return reject(refusal);
      error.textContent = refusal.message;
      setSending(false);
    }
  }));
  if (receipt.feedback) await showFeedback(form, grid, receipt.feedback);
  return receipt;
}
