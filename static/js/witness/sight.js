/** Which of a lineup's panels have been on screen, clear of whatever lies over the page. */

// A panel has been seen once both of these heights in it have, if need be at different times.
const MARKS = [0.25, 0.75];
const MARGIN = 8;

export class Sight {
  #grid; #cover; #onChange; #unseen;

  /** `cover` is the sheet that may lie over the foot of the grid. */
  constructor(grid, cover, onChange) {
    this.#grid = grid;
    this.#cover = cover;
    this.#onChange = onChange;
    this.#unseen = new Map(grid.panels.map((panel) => [panel, MARKS]));
    grid.addEventListener("enlarge", ({ detail }) => this.#pass([grid.panels[detail - 1]]));
  }

  get unseen() { return this.#unseen.size; }

  /** Starts looking, once the image is there. */
  watch() {
    const look = () => {
      if (this.#grid.isConnected && this.unseen) return this.#look();
      clearInterval(timer);
      removeEventListener("scroll", look, true);
    };
    // Panels also come into view when the phone turns, or when something over them closes.
    const timer = setInterval(look, 250);
    addEventListener("scroll", look, { capture: true, passive: true });
    look();
  }

  waive() { this.#pass([...this.#unseen.keys()]); }

  /** Scrolls to the first panel that has not been seen. Each call passes at least that one. */
  showMore() {
    const [first] = this.#unseen.keys();
    const edge = this.#scroller === window ? 0 : this.#grid.getBoundingClientRect().top;
    this.#scroller.scrollBy(0, first.getBoundingClientRect().top - edge - MARGIN);
    this.#pass([first]);
    this.#look();
  }

  /** Scrolls a panel out from under the sheet. */
  uncover(number) {
    const panel = this.#grid.panels[number - 1].getBoundingClientRect();
    const cover = this.#cover.getBoundingClientRect();
    const hidden = panel.bottom + MARGIN - cover.top;
    if (cover.height && hidden > 0 && cover.left < panel.right && panel.left < cover.right) this.#scroller.scrollBy(0, hidden);
  }

  /** On a phone that is on its side, the grid scrolls and the page does not. */
  get #scroller() { return getComputedStyle(this.#grid).overflowY === "auto" ? this.#grid : window; }

  #pass(panels) {
    const before = this.unseen;
    for (const panel of panels) this.#unseen.delete(panel);
    if (this.unseen < before) this.#onChange();
  }

  #look() {
    if (document.hidden) return;
    const seen = [];
    for (const [panel, marks] of this.#unseen) {
      const { left, top, width, height } = panel.getBoundingClientRect();
      const rest = marks.filter((mark) => !this.#grid.contains(topmostAt(left + width / 2, top + mark * height)));
      this.#unseen.set(panel, rest);
      if (!rest.length) seen.push(panel);
    }
    this.#pass(seen);
  }
}

const topmostAt = (x, y) => document.elementsFromPoint(x, y).find((part) => !part.matches(".tap-shield")) ?? null;
