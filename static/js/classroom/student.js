/** A student's phone. Each event holds all that its stage needs, so only the image is fetched. */
import { element, sleep } from "../dom.js";
import { memory, remember, say, show } from "../witness/context.js";
import { loadImage, Refusal } from "../witness/network.js";
import { sheet, showEnding, withdrawButton } from "../witness/screens.js";
import { lineupGrid, runTrial } from "../witness/trial.js";
import { countDown } from "./countdown.js";
import { followStages } from "./stream.js";

document.head.append(element("link", { rel: "stylesheet", href: new URL("../../css/classroom.css", import.meta.url) }));

const note = (text, kind) => element("p", { class: `note ${kind}`, role: "status" }, text);
const timer = () => element("p", { class: "timer", role: "timer" });
const decimal = (number) => Number(number.toFixed(2));

/** A pick that is still a draft when its vote is over was not counted. Says so for an earlier lineup. */
function settleDraft(stage) {
  const { draft } = memory;
  const isCurrent = draft?.trial === stage.trial_id;
  if (!draft || (isCurrent && stage.stage === "voting" && !stage.picks)) return null;
  const wasLost = draft.picks?.length > 0 && !(isCurrent && stage.picks);
  remember({ draft: null, late: wasLost ? draft.trial : memory.late });
  return wasLost && !isCurrent ? note(say("class_too_late_before"), "warn") : null;
}

function score({ points, possible, place }) {
  if (!possible) return null;
  const parts = [say("class_score", { points: decimal(points), possible }), place && say("class_place", { place })];
  return element("p", { class: "score" }, parts.filter(Boolean).join(" · "));
}

function verdict(stage) {
  if (stage.stage !== "revealed") return say(stage.stage === "voting" && stage.picks ? "class_counted" : "class_closed");
  const panel = stage.real_panel;
  return panel ? say(stage.picks?.includes(panel) ? "found" : "missed", { panel }) : say("all_decoys");
}

async function showLineup(stage, warning) {
  const grid = await lineupGrid(stage, { real: stage.real_panel, tallies: stage.tallies && JSON.stringify(stage.tallies) });
  grid.picks = stage.picks ?? [];
  const wasLate = memory.late === stage.trial_id;
  const found = stage.picks?.includes(stage.real_panel);
  show(element("div", { class: "following", "data-stage": stage.stage },
    element("header", { class: found && "found" },
      element("h1", { tabindex: -1 }, verdict(stage)), stage.picks && timer(), score(stage)),
    warning,
    !stage.picks && (wasLate ? note(say("class_too_late"), "warn") : note(say("class_no_pick"), "")),
    stage.explanation && element("p", { dir: "auto" }, stage.explanation),
    grid, withdrawButton()));
}

async function vote(stage, warning, overtaken) {
  const trial = runTrial({ ...stage, notice: stage.question }).then(({ picks }) => ({ picks }), (refusal) => {
    if (!(refusal instanceof Refusal) || refusal.status !== 409) throw refusal;
    // The refusal of a second answer, as from another tab, names the first.
    const picks = refusal.problem.picks ?? null;
    remember({ draft: null, late: picks ? null : stage.trial_id });
    return { picks };
  });
  await sleep(0);
  document.querySelector(".trial header")?.append(...[warning, timer()].filter(Boolean));
  const outcome = await Promise.race([trial, overtaken]);
  if (outcome) return showLineup({ ...stage, ...outcome });
  // A pick on its way is settled first, so that the next screen can say what became of it.
  while (memory.unsent) await sleep(50);
}

async function present(stage, overtaken) {
  const warning = settleDraft(stage);
  if (stage.stage === "lobby") {
    show(sheet(say("class_joined"), element("p", { class: "lead" }, say("class_watch")), withdrawButton()));
  } else if (stage.stage === "finished") {
    showEnding(stage.ending);
    document.querySelector(".sheet .lead").after(...[warning, score(stage)].filter(Boolean));
  } else if (await Promise.race([overtaken, loadImage(stage.image_url)])) {
    await (stage.stage === "voting" && !stage.picks ? vote(stage, warning, overtaken) : showLineup(stage, warning));
  }
}

export async function followClass() {
  let latest = { version: -1 };
  let overtake;
  const nextStage = () => new Promise((resolve) => { overtake = resolve; });
  let overtaken = nextStage();
  const stream = followStages((stage) => {
    // Another web process may be a moment behind.
    if (stage.version >= latest.version) countDown(stage.seconds_left, (seconds) => say("class_seconds", { seconds }));
    if (stage.version <= latest.version && stage.stage !== "finished") return;
    latest = stage;
    overtake();
  });
  for (;;) {
    await Promise.race([overtaken, stream]);
    const stage = latest;
    overtaken = nextStage();
    await present(stage, overtaken);
    if (stage.stage === "finished") return;
  }
}
