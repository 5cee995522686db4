/** The study's settings and words, the screen, and what this browser remembers. */
import { element } from "../dom.js";

export const config = JSON.parse(document.getElementById("config").textContent);

export const say = (name, values = {}) => config.texts[name].replace(/\{(\w+)\}/g, (whole, key) => values[key] ?? whole);

export const sheet = (title, ...content) =>
  element("div", { class: "sheet" }, element("h1", { tabindex: -1 }, title), ...content);

export function show(screen) {
  document.getElementById("screen").replaceChildren(screen);
  scrollTo(0, 0);
  screen.querySelector("h1")?.focus({ preventScroll: true });
}

// The history entry survives a reload even where cookies and storage are blocked, and never shows in the
// address. Storage, where allowed, also survives closing the tab.
const key = `lineuplab:${config.study}:${config.external_id ?? ""}`;
const attempt = (action) => { try { return action(); } catch { return null; } };

// Reloading a course site discards its frame's history, and a browser that blocks third-party cookies denies the
// frame storage too. It still allows a cookie that is partitioned to that site.
const cookieStorage = {
  getItem: (name) => new URLSearchParams(document.cookie.replaceAll("; ", "&")).get(name),
  setItem(name, value) {
    document.cookie = `${new URLSearchParams({ [name]: value })}; Path=${location.pathname}; Secure; SameSite=None; Partitioned`;
  },
};
const storage = config.preview ? null : attempt(() => localStorage) ?? (self === top ? null : cookieStorage);
const stored = () => attempt(() => JSON.parse(storage?.getItem(key)));

export const memory = {};
const inTab = history.state?.[key];
const inBrowser = stored();
// Another tab may have handed this browser to someone else, whose record then replaces this tab's.
const isOvertaken = Boolean(inTab && inBrowser && (inTab.token ?? null) !== (inBrowser.token ?? null));
Object.assign(memory, isOvertaken ? inBrowser : inTab ?? inBrowser);

/** Whether this is a reload, or a phone waking up, and so the same person as before. */
export const isSameVisit = (() => {
  const quietMinutes = (Date.now() - (memory.activeAt ?? Date.now())) / 60000;
  if (isOvertaken || memory.unconfirmed) return false;
  // Reloading a course site looks to its frame like a new visit.
  if (!inTab) return self !== top && quietMinutes < 5;
  if (config.live) return quietMinutes < 180;
  return quietMinutes < 30 && performance.getEntriesByType("navigation")[0]?.type !== "navigate";
})();

let isLeaving = false;

export function remember(changes) {
  if (isLeaving) return;
  Object.assign(memory, changes);
  if (!memory.unconfirmed) memory.activeAt = Date.now();
  attempt(() => history.replaceState({ [key]: memory }, "", location.pathname + location.search));
  attempt(() => storage?.setItem(key, JSON.stringify(memory)));
}

function reload() {
  isLeaving = true;
  location.reload();
}

addEventListener("storage", (event) => {
  if (storage && event.key === key && (stored()?.token ?? null) !== (memory.token ?? null)) reload();
});

/** Makes this browser the holder of a token, or of none. */
export function become(token) {
  remember({ token, who: null, draft: null, unsent: null, late: null, left: null, unconfirmed: false });
}

export function startAfresh() {
  become(null);
  reload();
}

export const viewport = () => ({ width: innerWidth, height: innerHeight });
