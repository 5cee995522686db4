/** A search's follow-ups, which jobs compute after the page has opened. */
import { csrfToken, element, siteUrl, sleep } from "../dom.js";

const latest = new WeakMap();

/**
 * Starts a follow-up if need be, shows its progress in `box`, and hands its result to `show`, which returns
 * what the box then says. A later call for the same box takes over.
 */
export async function showFollowUp(box, path, label, show) {
  const bar = element("progress");
  latest.set(box, bar);
  box.replaceChildren(element("label", { class: "hint" }, label, bar));
  for (let method = "POST", pause = 200; ; method = "GET", pause = Math.min(pause * 1.3, 1500)) {
    const state = await fetch(siteUrl(`/api/v1${path}`), { method, headers: { "X-CSRF-Token": csrfToken() } })
      .then((response) => response.json())
      .catch(() => ({ error: "The server could not be reached." }));
    if (latest.get(box) !== bar) return;
    if (state.status === "ready") return box.replaceChildren(...show(state.result));
    if (state.status !== "running") {
      const retry = element("button", { type: "button", class: "small", onclick: () => showFollowUp(box, path, label, show) }, "Try again");
      return box.replaceChildren(element("span", { class: "error", role: "alert" }, state.error ?? state.detail), retry);
    }
    if (state.progress > 0) bar.value = state.progress;
    await sleep(pause);
  }
}
