/**
 * Keeps what was typed into a form, in this tab and for this researcher, until it is sent or discarded.
 *
 * A draft holds only the fields that were changed, each with what the server had given for it. If the server
 * now gives something else, somebody has saved since, and the researcher chooses between the two.
 * Where a form's names can come to mean other things, its data-draft says what they mean now.
 */
import { element, labelOf, siteUrl, unfold } from "./dom.js";
import { controlsOf, entriesOf, fill, givenEntriesOf } from "./fields.js";

const STORE = "lineuplab drafts";
const TYPED = "textarea[name], input[name]:is([type=text], [type=number], [type=email], [type=url], :not([type]))";
const cameBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

let owner = document.querySelector("meta[name=researcher]")?.content;
const watched = new WeakMap();
const groups = new WeakMap();

/** Lets `change` alter this researcher's drafts. Anyone else's are dropped. */
function withDrafts(change) {
  try {
    const stored = JSON.parse(sessionStorage.getItem(STORE));
    const drafts = stored?.owner === owner ? stored.drafts : {};
    const result = change(drafts);
    sessionStorage.setItem(STORE, JSON.stringify({ owner, drafts }));
    return result;
  } catch {
    // Storage is refused or full. The form works without it.
  }
}

/** Whether a form that posts to this address has changes that were never sent. */
export const hasUnsaved = (action) => Boolean(owner) && withDrafts((drafts) =>
  Object.entries(drafts).some(([key, { sent }]) => !sent && JSON.parse(key)[2] === action));

/** For fields that come and go together. `rebuild(entries)` makes them and fills them in, and may be async. */
export function keepTogether(form, { label, holds, rebuild }) {
  groups.set(form, [...(groups.get(form) ?? []), { label, holds, rebuild }]);
}

/** By name, what is kept or replaced as one: a group, or all controls of one name. */
function unitsOf(form) {
  const own = groups.get(form) ?? [];
  const units = new Map();
  for (const control of controlsOf(form)) {
    const group = own.find(({ holds }) => holds(control));
    // With autocomplete off, a field must be typed each time, such as the code that confirms a deletion.
    if (!group && control.matches("[type=hidden], [readonly], [autocomplete=off]")) continue;
    const name = group?.label ?? control.name;
    if (!units.has(name)) units.set(name, { ...group, controls: [] });
    units.get(name).controls.push(control);
  }
  for (const group of own) if (!units.has(group.label)) units.set(group.label, { ...group, controls: [] });
  return units;
}

function keyOf(form) {
  const action = form.getAttribute("action");
  const place = [...document.forms].filter((other) => other.getAttribute("action") === action).indexOf(form);
  // An action below the page's address says itself what the form is about.
  const query = action.startsWith(`${location.pathname}/`) ? "" : location.search;
  return JSON.stringify([location.pathname, query, action, place, form.dataset.draft]);
}

function save(form, { sent = false } = {}) {
  const state = watched.get(form);
  if (!owner || !state?.isTouched || state.isRestoring) return;
  const changes = { ...state.undecided };
  for (const [name, { controls }] of unitsOf(form)) {
    const [given, typed] = [state.given.get(name) ?? [], entriesOf(controls)];
    if (!same(given, typed)) changes[name] = { given, typed };
  }
  state.isTouched = !sent;
  withDrafts((drafts) => {
    if (Object.keys(changes).length) drafts[state.key] = { changes, sent };
    else delete drafts[state.key];
  });
}

async function putBack(form, changes) {
  const state = watched.get(form);
  state.isRestoring = true;
  for (const [name, { controls, rebuild }] of unitsOf(form)) {
    if (!Object.keys(changes).includes(name)) continue;
    if (rebuild) await rebuild(changes[name].typed);
    else fill(controls, changes[name].typed);
    const [first] = rebuild ? unitsOf(form).get(name).controls : controls;
    if (first) unfold(first);
    if (!rebuild) for (const type of ["input", "change"]) first.dispatchEvent(new Event(type, { bubbles: true }));
  }
  state.isRestoring = false;
}

function announce(form, tone, ...content) {
  const note = element("div", { class: `note draft ${tone}`, role: "status" }, content);
  const heading = form.querySelector("h1");
  if (heading) heading.after(note);
  else form.prepend(note);
  unfold(note);
  return note;
}

const button = (label, onclick) => element("button", { type: "button", class: "small", onclick }, label);
const isOpen = ({ controls }) => !controls.length || controls.some((control) => !control.matches(":disabled"));

function offer(form, name, unit, change) {
  const state = watched.get(form);
  const decide = async (isWanted) => {
    delete state.undecided[name];
    note.remove();
    if (isWanted) await putBack(form, { [name]: change });
    state.isTouched = true;
    save(form);
  };
  const [first] = unit.controls;
  const text = !unit.rebuild && first.matches(TYPED) && change.typed.map(([, value]) => value).join("\n");
  const label = unit.label ?? `“${labelOf(first)}”`;
  const cause = isOpen(unit) ? "has changed since you edited it here" : "can no longer be changed";
  const note = announce(form, "warn",
    element("p", {}, `${label} ${cause}. The form shows what is saved now.`, text && " You had typed:"),
    text && element("blockquote", { tabindex: 0 }, text),
    element("div", { class: "actions" },
      isOpen(unit) && button("Use mine", () => decide(true)), button("Discard mine", () => decide(false))));
  state.undecided[name] = change;
}

async function restore(form, units, { changes, sent }) {
  const state = watched.get(form);
  const safe = {};
  for (const [name, change] of Object.entries(changes)) {
    const [unit, now] = [units.get(name), state.given.get(name)];
    if (!unit || same(now, change.typed)) continue;
    if (same(now, change.given) && isOpen(unit)) safe[name] = change;
    else if (!sent) offer(form, name, unit, change);
  }
  if (Object.keys(safe).length) {
    announce(form, "", sent ? "Your last choices are back. " : "Your unsaved changes are back. ", button("Discard them", () => {
      state.isTouched = false;
      withDrafts((drafts) => delete drafts[state.key]);
      location.reload();
    }));
    await putBack(form, safe);
  }
  state.isTouched = !sent;
  save(form);
}

function watch(form) {
  if (!owner || watched.has(form) || form.getAttribute("method") !== "post") return;
  if (!form.querySelector(TYPED) || form.querySelector("[type=password]")) return;
  // After Back, a browser would put old values in by itself, for whoever is there and over whatever is saved.
  form.autocomplete = "off";
  const [key, units] = [keyOf(form), unitsOf(form)];
  const given = new Map([...units].map(([name, { controls }]) => [name, givenEntriesOf(controls)]));
  // On a slow line, typing can start before this script does.
  const isTouched = [...units].some(([name, { controls, rebuild }]) => !rebuild && !same(given.get(name), entriesOf(controls)));
  watched.set(form, { key, given, isTouched, undecided: {} });
  const draft = withDrafts((drafts) => {
    if (drafts[key]?.sent && !cameBack) delete drafts[key];
    return drafts[key];
  });
  if (draft) restore(form, units, draft);
}

function noteChange({ type, target }) {
  const state = watched.get(target.form);
  if (!state || state.isRestoring || (type === "click" && (target.type !== "button" || target.closest(".draft")))) return;
  state.isTouched = true;
  save(target.form);
}

if (owner) withDrafts(() => {});
// By DOMContentLoaded, the page's own scripts have named their groups.
for (const type of ["DOMContentLoaded", "replaced"]) document.addEventListener(type, () => [...document.forms].forEach(watch));
document.addEventListener("focusin", ({ target }) => target.form && watch(target.form));
for (const type of ["input", "change", "click"]) document.addEventListener(type, noteChange);
addEventListener("pagehide", () => [...document.forms].forEach((form) => save(form)));
document.addEventListener("sent", ({ target }) => {
  if (new URL(target.getAttribute("action"), location.href).href !== siteUrl("/logout")) return save(target, { sent: true });
  owner = undefined;
  withDrafts(() => {});
});
