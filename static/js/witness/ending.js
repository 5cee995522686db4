/** The last screen, and the way back to the recruiter. */
import { element } from "../dom.js";
import { config, memory, remember, say, sheet, show, startAfresh } from "./context.js";
import { barThisBrowser, footer, mayRejoin, pseudonymCard } from "./person.js";

const ID_PLACE = /%7Bid%7D/g;
const WORTH_RETRYING = ["unsuitable_device", "busy", "not_open"];
const SENT_AWAY = ["screened_out", "failed_comprehension", "failed_attention"];
// These come unexpected, so the witness reads why before going back.
const NEEDS_READING = [...WORTH_RETRYING, "took_part", "full", "closed", "withdrawn"];

export function scoreLine({ points, possible, place } = {}) {
  if (!possible) return null;
  const parts = [say("class_score", { points: Number(points.toFixed(2)), possible }), place && say("class_place", { place })];
  return element("p", { class: "score" }, parts.filter(Boolean).join(" · "));
}

/** The server leaves a place for an id that it does not hold. Without one, the address is of no use. */
function withId(address = "") {
  if (config.external_id) return address.replace(ID_PLACE, encodeURIComponent(config.external_id));
  return address.match(ID_PLACE) ? "" : address;
}

/** `more` is shown under the message. */
export function showEnding(ending, ...more) {
  const { kind, code, debrief_html: debriefHtml } = ending;
  const destination = withId(ending.redirect_url);
  const wayBack = destination || ending.recruiter_url;
  const debrief = element("div", { class: "prose", dir: "auto" });
  debrief.innerHTML = debriefHtml ?? ""; // Cleaned by the server.
  if (SENT_AWAY.includes(kind)) barThisBrowser();
  const button = (text, onclick) => element("button", { class: "primary large", onclick }, say(text));
  const again = WORTH_RETRYING.includes(kind) ? button("try_again", () => location.reload())
    : kind === "withdrawn" && mayRejoin() && button("rejoin", startAfresh);
  show(sheet(say("thanks"),
    element("p", { class: "lead" }, ending.message),
    more,
    ending.advice && element("p", {}, ending.advice),
    debrief,
    code && element("div", { class: "card" }, element("span", { class: "label" }, say("code")), element("p", { class: "code" }, code)),
    element("div", { class: "actions" }, again,
      wayBack && element("a", { class: again ? "button large" : "button primary large", href: wayBack, target: "_top" }, say("return"))),
    memory.token && [pseudonymCard(kind === "withdrawn"), footer(kind)]));
  // Once only, so that Back shows the code again; and never from under a debrief, which takes time to read.
  const leavesNow = destination && !debriefHtml && !NEEDS_READING.includes(kind) && !config.preview && memory.left !== destination;
  if (leavesNow && self === top) {
    remember({ left: destination });
    setTimeout(() => location.assign(destination), 2000);
  }
}
