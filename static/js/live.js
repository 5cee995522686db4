/** Parts of a page that keep themselves up to date: [data-job] and [data-refresh="seconds"]. */
import { sleep } from "./dom.js";

const followed = new WeakSet();
// As the server last sent each part: on the page, lineups fill themselves in and times are made local.
const lastSent = new Map();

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

async function refresh() {
  const parts = [...document.querySelectorAll("[data-refresh]")];
  await sleep(1000 * Number(parts[0]?.dataset.refresh ?? 5));
  if (parts.length && !document.hidden) {
    const html = await fetch(location.href).then((response) => response.text()).catch(() => "");
    const fresh = new DOMParser().parseFromString(html, "text/html");
    for (const part of parts) {
      const next = fresh.getElementById(part.id);
      const isInUse = part.contains(document.activeElement) || part.querySelector("dialog[open]");
      if (!next || isInUse || next.outerHTML === lastSent.get(part.id)) continue;
      lastSent.set(part.id, next.outerHTML);
      showLocalTimes(next);
      const scrolled = [...part.querySelectorAll(".table")].map((table) => [table.scrollLeft, table.scrollTop]);
      part.replaceWith(next);
      next.querySelectorAll(".table").forEach((table, index) => table.scrollTo(...(scrolled[index] ?? [0, 0])));
    }
  }
  refresh();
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
refresh();
document.addEventListener("replaced", start);
