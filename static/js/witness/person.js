/** Who is at this browser: their pseudonym, the next person's turn, a change of device, and withdrawal. */
import { element } from "../dom.js";
import { openModal } from "../modal.js";
import { config, memory, remember, say, sheet, show, startAfresh } from "./context.js";
import { get, post, witnessUrl } from "./network.js";

const BAR_MS = 12 * 60 * 60 * 1000;
// With a recruiter's id in the link, the link says who it is.
export const isShared = !config.external_id && !config.preview;

const button = (text, kind, onclick) => element("button", { type: "button", class: kind, onclick }, text);
const known = () => ({ name: memory.who.nickname ?? memory.who.pseudonym });

export async function identify() {
  const who = await get(witnessUrl("identity"));
  remember({ who });
  return who;
}

/** Keeps whoever was sent away from trying again as someone else. Each witness sets it only once. */
export function barThisBrowser() {
  const by = memory.who.pseudonym;
  if (memory.bar?.by !== by) remember({ bar: { by, until: Date.now() + BAR_MS } });
}

/** After a withdrawal. Only a lesson has device codes, and a homework bars whoever has seen its answers. */
export const mayRejoin = () =>
  config.live || (isShared && Boolean(memory.who?.device_code) && memory.bar?.by !== memory.who.pseudonym);

let closeBox;

/** Shows a box over the page. With `action`, resolves to whether that was chosen. */
function ask(title, content, action) {
  closeBox?.();
  return new Promise((resolve) => {
    const box = element("div", { class: "box", "aria-label": title }, element("h2", {}, title), content,
      element("div", { class: "actions" },
        action && button(action, "danger", () => { resolve(true); closeBox(); }),
        button(say(action ? "cancel" : "close"), "primary", () => closeBox())));
    closeBox = openModal(box, () => resolve(false));
  });
}

const paragraphs = (...texts) => texts.filter(Boolean).map((text) => element("p", {}, text));

async function handOver() {
  const who = await identify();
  const obstacle = who.has_voted ? "other_after_vote" : memory.bar?.until > Date.now() && "other_not_today";
  if (obstacle) return ask(say("start_as_other"), paragraphs(say(obstacle)));
  if (await ask(say("start_as_other"), paragraphs(say("only_once", known())), say("other_person"))) startAfresh();
}

/** Resolves once the person at the browser has said that they are the one it remembers. */
export async function confirmPerson() {
  const time = new Date(memory.activeAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const when = memory.activeAt && element("p", { class: "lead" }, say("who_when", { time }));
  await new Promise((resolve) => show(sheet(say("who"), when, element("div", { class: "actions stacked" },
    button(say("continue_as", known()), "primary large", resolve), button(say("start_as_other"), "large", handOver)))));
  remember({ unconfirmed: false });
}

async function withdraw() {
  const isFinal = (await identify()).has_seen_answers && !config.preview;
  const keepsName = isFinal && memory.who.nickname && !config.external_id;
  const warning = paragraphs(say("taking_part", known()), say("withdraw_confirm"), keepsName && say("withdraw_final"));
  if (!await ask(say("withdraw"), warning, say("withdraw"))) return;
  if (isFinal) barThisBrowser();
  await post(witnessUrl("withdraw"), {});
  remember({ draft: null, unsent: null, who: { ...memory.who, nickname: null } });
  location.reload();
}

function showDeviceCode() {
  ask(say("move"), [...paragraphs(say("move_how")), element("p", { class: "code", dir: "ltr" }, memory.who.device_code)]);
}

export const instructionsButton = () => button(say("reread"), "link", () =>
  ask(say("reread"), document.getElementById("instructions").content.cloneNode(true)));

export function pseudonymCard(isGone) {
  return element("div", { class: "pseudonym" },
    element("p", {}, `${say("pseudonym")}: `, element("strong", {}, memory.who.pseudonym)),
    !isGone && element("p", { class: "hint" }, say("pseudonym_why")));
}

/** The foot of every screen. `ending` is the kind of ending, on the last one. */
export function footer(ending) {
  const { nickname, pseudonym, device_code: canMove } = memory.who;
  const isGone = ending === "withdrawn";
  const name = ending ? nickname : nickname ? `${nickname} (${pseudonym})` : pseudonym;
  return element("footer", { class: "leave" },
    name && element("p", { class: "hint" }, say("taking_part", { name })),
    isShared && !(ending && config.live) && button(say(ending ? "someone_else" : "not_you"), "link", handOver),
    canMove && !ending && button(say("move"), "link", showDeviceCode),
    !isGone && button(say("withdraw"), "link", withdraw));
}
