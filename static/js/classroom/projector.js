/** The projector and the remote control: the server draws each slide, and this keeps it current. */
import { csrfToken, isTooOld, siteUrl, sleep, timeLimit } from "../dom.js";
import "../forms.js";
import "../lineup-grid.js";
import { morph } from "../morph.js";
import { countDown } from "./countdown.js";

const config = JSON.parse(document.getElementById("config").textContent);
const main = document.getElementById("slide");
const trouble = document.getElementById("trouble");
// A press this soon after the screen changed is a double tap, or a second controller's press for the stage before.
const SETTLE_MS = 700;
const FORWARD = ["ArrowRight", "ArrowDown", "PageDown", " ", "Enter"];
const BACK = ["ArrowLeft", "ArrowUp", "PageUp"];

let state = null;
let settledAt = 0;
let isSending = false;

const say = (name, values) => config.texts[name].replace(/\{(\w+)\}/g, (whole, key) => values[key]?.toLocaleString() ?? whole);

const stateUrl = (known) => siteUrl(`/studies/${config.study}/projector/state?${new URLSearchParams({ layout: config.layout, ...known })}`);

async function request(url, options = {}) {
  const headers = { "X-Form": "1", "X-CSRF-Token": csrfToken(), "Content-Type": "application/json" };
  const response = await fetch(url, { headers, signal: timeLimit(15000), ...options });
  if (response.status === 401) location.reload();
  return response;
}

function draw(html, isNewStage) {
  const slide = new DOMParser().parseFromString(html, "text/html").body.firstElementChild;
  if (!isNewStage) return morph(main.firstElementChild, slide);
  const adopted = document.importNode(slide, true);
  for (const grid of adopted.querySelectorAll("lineup-grid")) grid.texts = config.texts;
  main.replaceChildren(adopted);
}

const isSettled = () => !isSending && performance.now() >= settledAt;

function settle() {
  settledAt = performance.now() + SETTLE_MS;
  showMove();
}

function update(next) {
  const isNewStage = next.version !== state?.version;
  if (isNewStage) {
    settledAt = performance.now() + SETTLE_MS;
    delete main.dataset.showing;
    scrollTo(0, 0);
  }
  if (next.html) draw(next.html, isNewStage);
  state = next;
  const counts = { class_count_joined: { count: state.joined }, class_count_answered: { count: state.answered, total: state.joined } };
  for (const place of main.querySelectorAll("[data-count]")) place.textContent = say(place.dataset.count, counts[place.dataset.count]);
  countDown(state.seconds_left, (seconds) => say("class_seconds", { seconds }));
  showMove();
}

function showMove() {
  const wait = settledAt - performance.now();
  if (wait > 0) setTimeout(showMove, wait);
  main.classList.toggle("settling", isSending || wait > 0);
  for (const more of document.querySelectorAll('[data-key="t"]')) more.hidden = state?.seconds_left == null;
  for (const lock of document.querySelectorAll('[data-key="l"]')) {
    lock.textContent = lockAction() === "open" ? "Unlock the room" : "Lock the room";
    lock.hidden = !lockAction() || ![undefined, main.firstElementChild.dataset.stage].includes(lock.dataset.only);
  }
  const button = document.getElementById("move");
  if (!button || !state) return;
  button.textContent = main.firstElementChild.dataset.action;
  button.hidden = !button.textContent;
  button.disabled = !state.move || isSending || wait > 0;
}

function askForPatience() {
  const text = trouble.textContent = "Connected again. Leave the vote open while the phones send their picks.";
  setTimeout(() => { if (trouble.textContent === text) trouble.textContent = ""; }, 10000);
}

async function follow() {
  for (let isOffline = false; ;) {
    // After a restart the join address may have changed, so the slide is asked for afresh.
    const known = state && !isOffline ? { key: state.key, after: state.version } : {};
    try {
      const response = await request(stateUrl(known));
      if ([403, 404].includes(response.status)) return location.reload();
      if (!response.ok) throw new Error(response.statusText);
      const next = await response.json();
      if (isOffline || next.version !== state?.version) trouble.textContent = "";
      if (isOffline && next.move === "votes") askForPatience();
      isOffline = false;
      update(next);
      await sleep(state.move || !state.version ? 50 : 1000);
    } catch {
      isOffline = true;
      trouble.textContent = "No connection to the server. If it is down, the clock has stopped and nothing is lost. Trying again…";
      countDown(null);
      await sleep(1000);
    }
  }
}

/** Within a stage, which `follow` would notice only after a second or two. */
async function redraw() {
  const next = await (await request(stateUrl({}))).json();
  if (next.version === state.version) update(next);
}

/** One press at a time, and none until the screen has shown what became of the last. */
async function send(url, body) {
  if (!isSettled()) return;
  isSending = true;
  showMove();
  try {
    const response = await request(url, { method: "POST", body: JSON.stringify(body) });
    const { detail, field } = response.ok ? {} : await response.json();
    trouble.textContent = response.ok || field === "version" ? "" : detail;
    if (response.ok && !body) await redraw();
  } catch {
    trouble.textContent = "That did not reach the server. Press again.";
  }
  isSending = false;
  settle();
}

function move() {
  if (state?.move) send(siteUrl(`/api/v1/studies/${config.study}/stage`), { stage: state.move, version: state.version });
}

function addTime() {
  if (state?.seconds_left != null) send(siteUrl(`/api/v1/studies/${config.study}/time`), { seconds: 30, version: state.version });
}

const lockAction = () => ({ open: "pause", paused: "open" })[main.firstElementChild.dataset.status];

function toggleLock() {
  if (lockAction()) send(siteUrl(`/studies/${config.study}/${lockAction()}`));
}

function closeOverlay() {
  delete main.dataset.showing;
  settle();
}

function toggle(view) {
  const exists = view === "whole" ? main.querySelector(".test") : main.querySelector(`[data-overlay="${view}"]`);
  if (main.dataset.showing === view || !exists) delete main.dataset.showing;
  else main.dataset.showing = view;
}

/* eslint-disable no-restricted-properties -- Before Safari 16.4 these have a prefix, and an iPhone has neither form. */
function toggleFullScreen() {
  const page = document.documentElement;
  if (document.fullscreenElement ?? document.webkitFullscreenElement) (document.exitFullscreen ?? document.webkitExitFullscreen).call(document);
  else (page.requestFullscreen ?? page.webkitRequestFullscreen)?.call(page);
}
/* eslint-enable no-restricted-properties */

function press(key) {
  if (FORWARD.includes(key) && !main.dataset.showing) move();
  else if (FORWARD.includes(key)) closeOverlay();
  else if (key === "Escape") delete main.dataset.showing;
  else if (BACK.includes(key)) toggle("whole");
  else if (["b", "c", "j"].includes(key)) toggle(key);
  else if (key === "t" || key === "+") addTime();
  else if (key === "l") toggleLock();
  else if (key === ".") toggle("b");
  else if (key === "h" || key === "?") document.getElementById("help").showModal();
  // A clicker's "start" button sends F5.
  else if (key === "f" || key === "F5") toggleFullScreen();
  else return false;
  return true;
}

if (config.layout === "slide") {
  // Before the lineup's own arrow keys, so that a clicker still works after a plot was clicked.
  addEventListener("keydown", (event) => {
    const dialog = document.querySelector("dialog[open]");
    const activates = [" ", "Enter"].includes(event.key) && event.target.closest("a, button:not(.panel)");
    if (dialog && /^(Page.*|h|\?)$/i.test(event.key)) {
      dialog.close();
      settle();
    }
    if (dialog || activates || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    if (!press(event.key.length === 1 ? event.key.toLowerCase() : event.key)) return;
    event.preventDefault();
    event.stopPropagation();
  }, { capture: true });

  let idle;
  addEventListener("pointermove", () => {
    document.body.classList.add("pointing");
    clearTimeout(idle);
    idle = setTimeout(() => document.body.classList.remove("pointing"), 2500);
  });
}

document.addEventListener("click", ({ target, detail: clicks }) => {
  if (target.id === "move") move();
  else if (target.dataset.key) press(target.dataset.key);
  else if (target.dataset.post) send(target.dataset.post);
  else return;
  // Otherwise the space bar would press this button again.
  if (clicks) target.blur();
});

// Neither a projector nor a phone in the teacher's hand should go to sleep.
// eslint-disable-next-line compat/compat, no-restricted-properties -- Without it the screen may dim.
const stayAwake = () => navigator.wakeLock?.request().catch(() => {});
document.addEventListener("visibilitychange", stayAwake);
stayAwake();
if (!isTooOld) follow();
