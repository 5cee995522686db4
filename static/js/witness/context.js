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
const stored = () => (config.preview ? null : attempt(() => JSON.parse(localStorage.getItem(key))));

export const memory = { ...(history.state?.[key] ?? stored()) };

export function remember(changes) {
  Object.assign(memory, changes);
  attempt(() => history.replaceState({ [key]: memory }, "", location.pathname + location.search));
  if (!config.preview) attempt(() => localStorage.setItem(key, JSON.stringify(memory)));
}

export function startAfresh() {
  remember({ token: null, draft: null, unsent: null });
  location.reload();
}

export const viewport = () => ({ width: innerWidth, height: innerHeight });
