/** Shows the seconds left in every .timer. Only the server closes the vote. */
let deadline = null;
let wording = String;

function tick() {
  const seconds = deadline === null ? null : Math.max(Math.ceil((deadline - Date.now()) / 1000), 0);
  for (const timer of document.querySelectorAll(".timer")) {
    const text = seconds === null ? "" : wording(seconds);
    if (timer.textContent !== text) timer.textContent = text;
    timer.classList.toggle("short", seconds <= 5);
  }
}

export function countDown(secondsLeft, words) {
  deadline = secondsLeft == null ? null : Date.now() + 1000 * secondsLeft;
  wording = words;
  tick();
}

setInterval(tick, 200);
