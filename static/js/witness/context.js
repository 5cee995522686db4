/** The study's settings and words, the screen, and what this browser remembers. */
export const config = JSON.parse(document.getElementById("config").textContent);

export const say = (name, values = {}) => config.texts[name].replace(/\{(\w+)\}/g, (whole, key) => values[key] ?? whole);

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

export const memory = { ...(history.state?.[key] ?? stored()) };

export function remember(changes) {
  Object.assign(memory, changes);
  attempt(() => history.replaceState({ [key]: memory }, "", location.pathname + location.search));
  attempt(() => storage?.setItem(key, JSON.stringify(memory)));
}

export function startAfresh() {
  remember({ token: null, draft: null, unsent: null });
  location.reload();
}

export const viewport = () => ({ width: innerWidth, height: innerHeight });
