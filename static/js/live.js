/**
 * Keeps a page up to date. A [data-job] follows its job. While the page holds a [data-refresh="seconds"],
 * all of it is brought up to date at once, so that no number lags behind another.
 */
import { element, sleep, timeLimit } from "./dom.js";

const followed = new WeakSet();
// A page that is slow to make is asked for less often: this many times as long passes as it took.
const REST = 10;
const LONGEST_REST_MS = 60_000;
const stale = element("p", { class: "note warn stale", role: "status" });
let lastSent;

async function followJob(box) {
  for (let waited = 0, pause = 150; box.isConnected; waited += pause, pause = Math.min(pause * 1.3, 1500)) {
    await sleep(pause);
    const job = await fetch(box.dataset.job).then((response) => response.json()).catch(() => ({}));
    if (job.status === "done" || job.status === "failed") return box.isConnected && location.reload();
    if (job.progress > 0) box.querySelector("progress").value = job.progress;
    const isWaiting = job.status === "queued" && waited > 5000;
    box.querySelector("[role=status]").textContent = isWaiting ? "Waiting for a worker to be free." : "";
  }
}

async function refresh(main) {
  const [{ morph }, response] = await Promise.all([import("./morph.js"), fetch(location.href, { signal: timeLimit(LONGEST_REST_MS) })]);
  if (response.redirected || [401, 403, 404].includes(response.status)) return "This page is out of date. Reload it.";
  if (!response.ok) throw new Error(response.statusText);
  const html = await response.text();
  if (html === lastSent || !main.isConnected || isSending()) return "";
  lastSent = html;
  const next = new DOMParser().parseFromString(html, "text/html").querySelector("main");
  const notice = main.querySelector("#notice");
  if (notice && !next.querySelector("#notice")) next.prepend(notice.cloneNode(true));
  showLocalTimes(next);
  morph(main, next);
  start();
  return "";
}

// The notice that follows a form is sent once, to the next page that is asked for.
const isSending = () => document.querySelector("form[aria-busy]");

async function keepFresh() {
  let wake;
  document.addEventListener("visibilitychange", () => wake());
  for (let took = 0; ;) {
    const seconds = document.querySelector("[data-refresh]")?.dataset.refresh ?? 5;
    await new Promise((resolve) => {
      wake = resolve;
      setTimeout(resolve, Math.max(1000 * seconds, Math.min(REST * took, LONGEST_REST_MS)));
    });
    if (!document.querySelector("[data-refresh]") || document.hidden || isSending()) continue;
    const began = performance.now();
    const trouble = await refresh(document.querySelector("main")).catch(() => "No connection to the server, so this page may be out of date. Trying again…");
    took = trouble ? 0 : performance.now() - began;
    if (!trouble) stale.remove();
    else if (!stale.isConnected || stale.textContent !== trouble) document.body.append(Object.assign(stale, { textContent: trouble }));
  }
}

function showLocalTimes(root) {
  const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  for (const time of root.querySelectorAll("time[datetime]")) time.textContent = format.format(new Date(time.dateTime));
}

function start() {
  showLocalTimes(document);
  for (const box of document.querySelectorAll("[data-job]")) {
    if (!followed.has(box)) followJob(box);
    followed.add(box);
  }
}

start();
keepFresh();
document.addEventListener("replaced", () => {
  lastSent = null;
  start();
});
