/** Requests that keep trying until the server has really answered. */
import { csrfToken, timeLimit } from "../dom.js";
import { config, memory, say } from "./context.js";

const banner = document.getElementById("connection");

export class Refusal extends Error {
  constructor(status, problem) {
    super(problem.detail);
    Object.assign(this, { status, problem });
  }
}

function pause(milliseconds) {
  return new Promise((resolve) => {
    setTimeout(resolve, milliseconds);
    addEventListener("online", resolve, { once: true });
  });
}

/** Only our own JSON counts as an answer: a proxy's error page or a wifi portal does not. */
async function readJson(response) {
  if (response.status === 204) return {};
  const body = await response.json();
  if (!response.ok) throw new Refusal(response.status, body);
  return body;
}

async function persist(url, options, read, offlineText) {
  for (let tries = 0; ; tries++) {
    try {
      const response = await fetch(url, { ...options, signal: timeLimit(15000 + 10000 * Math.min(tries, 6)) });
      if (response.status >= 500) throw new Error(response.statusText);
      const result = await read(response);
      if (tries || options.body) banner.textContent = "";
      return result;
    } catch (error) {
      if (error instanceof Refusal) {
        banner.textContent = "";
        throw error;
      }
      banner.textContent = say(offlineText);
      await pause(Math.min(500 * 2 ** tries, 4000) * (0.5 + Math.random()));
    }
  }
}

export const witnessUrl = (path) => `${config.api_url}${memory.token}/${path}`;

export const get = (url) => persist(url, {}, readJson, "offline");

export function post(url, body, offlineText = "offline") {
  const headers = { "Content-Type": "application/json", ...(config.preview && { "X-CSRF-Token": csrfToken() }) };
  return persist(url, { method: "POST", headers, body: JSON.stringify(body) }, readJson, offlineText);
}

const images = new Map();

/** A local address for an image. The last few are kept, so asking early preloads one. */
export function loadImage(url) {
  if (!images.has(url)) {
    const read = async (response) => (response.headers.get("Content-Type")?.startsWith("image/")
      ? URL.createObjectURL(await response.blob())
      : readJson(response));
    const loading = persist(url, {}, read, "offline");
    loading.catch(() => images.delete(url));
    images.set(url, loading);
    if (images.size > 4) {
      const [[oldest, address]] = images;
      address.then(URL.revokeObjectURL, () => {});
      images.delete(oldest);
    }
  }
  return images.get(url);
}
