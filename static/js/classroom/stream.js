/**
 * Follows a class's server-sent events through sleep, lost connections and restarts.
 * EventSource would hide the heartbeats, and so wait for ever on a connection that died silently.
 */
import { sleep } from "../dom.js";
import { memory, say } from "../witness/context.js";
import { Refusal, witnessUrl } from "../witness/network.js";

const SILENCE_MS = 25000;
const banner = document.getElementById("connection");

async function read(connection, onMessage) {
  let watchdog = setTimeout(() => connection.abort(), SILENCE_MS);
  try {
    const response = await fetch(witnessUrl("events"), { signal: connection.signal });
    if (response.status === 404) throw new Refusal(404, await response.json());
    if (!response.headers.get("Content-Type")?.startsWith("text/event-stream")) return;
    const reader = response.body.getReader();
    const decoder = new TextDecoder();
    for (let rest = "", chunk; !(chunk = await reader.read()).done;) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => connection.abort(), SILENCE_MS);
      const lines = (rest + decoder.decode(chunk.value, { stream: true })).split("\n");
      rest = lines.pop();
      for (const line of lines) if (line.startsWith("data:")) onMessage(JSON.parse(line.slice(5)));
    }
  } finally {
    clearTimeout(watchdog);
  }
}

/** Resolves after the last stage; rejects if the server no longer knows this student. */
export async function followStages(onStage) {
  let connection, hurry, isOver = false, failures = 0;
  const startOver = () => { failures = -1; connection.abort(); hurry?.(); };
  document.addEventListener("visibilitychange", startOver);
  addEventListener("online", startOver);
  for (;;) {
    connection = new AbortController();
    await read(connection, (stage) => {
      failures = 0;
      if (!memory.unsent) banner.textContent = "";
      isOver = stage.stage === "finished";
      if (!stage.passed) onStage(stage);
    }).catch((error) => { if (error instanceof Refusal) throw error; });
    if (isOver) return;
    if (++failures > 1) banner.textContent = say(memory.unsent ? "offline_pick" : "offline");
    // A hidden tab holds no connection, and the jitter keeps a hall from returning all at once.
    const pause = failures && Math.min(400 * 2 ** failures, 3000) * (0.25 + Math.random());
    await new Promise((resolve) => { hurry = resolve; sleep(pause).then(resolve); });
    while (document.hidden) await new Promise((resolve) => { hurry = resolve; });
  }
}
