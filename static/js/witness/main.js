/** The witness's path. The server says what comes next; this only shows it. */
import { isTooOld } from "../dom.js";
import { become, config, isSameVisit, memory, remember, say, sheet, show, startAfresh } from "./context.js";
import { scoreLine, showEnding } from "./ending.js";
import { get, Refusal, witnessUrl } from "./network.js";
import { confirmPerson, identify, isShared } from "./person.js";
import { askQuestions, welcome } from "./screens.js";
import { ignoreSecondTaps } from "./taps.js";
import { runTrial, sendUnsent } from "./trial.js";

const RIGHT_TO_LEFT = /^(ar|ckb|dv|fa|he|ps|sd|ug|ur|yi)\b/i;

/** A refused answer, such as a second one from another tab, is settled by asking what comes next. */
function passOverRefusal(error) {
  if (!(error instanceof Refusal)) throw error;
}

async function followSteps() {
  for (;;) {
    const step = await get(witnessUrl("trial"));
    if (step.state === "done") return showEnding(step.ending, scoreLine(step.score));
    // The study was amended, and this page has the old wording.
    if (step.version > config.version) return location.reload();
    if (step.state === "questions") await askQuestions(step.questions);
    else await runTrial(step).catch(passOverRefusal);
  }
}

async function main() {
  if (RIGHT_TO_LEFT.test(document.documentElement.lang)) document.documentElement.dir = "rtl";
  ignoreSecondTaps();
  const resumeToken = location.hash.match(/^#([\w-]{32})$/)?.[1];
  if (resumeToken) become(resumeToken);
  const mayBeAnother = memory.token && isShared && !resumeToken && !isSameVisit;
  // Remembered, so that a reload asks again.
  if (mayBeAnother) remember({ unconfirmed: true });
  if (!memory.token) await welcome();
  if (!memory.token) return;
  const slow = setTimeout(() => document.querySelector("#screen > *") || show(sheet(say("loading"))), 700);
  try {
    if (memory.unsent) await sendUnsent().catch(passOverRefusal);
    if (!memory.who || mayBeAnother) await identify();
    if (mayBeAnother) await confirmPerson();
    await (config.live ? (await import("../classroom/student.js")).followClass() : followSteps());
  } catch (error) {
    if (error.status === 404) return startAfresh();
    show(sheet(error.message));
  } finally {
    clearTimeout(slow);
  }
}

if (!isTooOld) main();
