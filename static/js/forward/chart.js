/**
 * Shows a plot on two canvases, so that pointing redraws only the light upper one.
 *
 * A plot has `height(width)` and `draw(renderer, size)`, which draws the lower canvas and returns
 * `over(renderer)` for the upper, and perhaps `pick(point)`, `within(from, to)` and `stepAt(point)`.
 * With `showsSubset`, the lower canvas is redrawn when m changes.
 */
import { element } from "../dom.js";
import { corners } from "./axes.js";
import { CanvasRenderer, SvgRenderer } from "./renderers.js";

export class Chart {
  #pending = null;
  #isInView = true;
  #drag = null;

  constructor(figure, search, plot) {
    Object.assign(this, { figure, search, plot, area: figure.querySelector(".chart") });
    this.layers = [element("canvas"), element("canvas")];
    this.area.append(...this.layers);
    search.addEventListener("m", () => this.redraw(Boolean(plot.showsSubset), true));
    search.addEventListener("lit", () => this.redraw(false, true));
    new ResizeObserver(() => this.area.clientWidth !== this.size?.width && this.redraw()).observe(this.area);
    new IntersectionObserver((entries) => {
      this.#isInView = entries.at(-1).isIntersecting;
      this.#paint();
    }).observe(this.area);
    addEventListener("beforeprint", () => this.#paint());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
    for (const button of figure.querySelectorAll("[data-save]")) button.onclick = () => this.#save(button.dataset.save);
    this.#followPointer();
    this.area.addEventListener("keydown", (event) => this.#press(event));
    this.area.addEventListener("blur", () => search.point(null));
  }

  /** A change of m or of the selection waits while the chart is scrolled out of view. */
  redraw(whole = true, canWait = false) {
    this.#pending ||= whole;
    if (this.#isInView || !canWait) requestAnimationFrame(() => this.#paint());
  }

  #paint() {
    if (this.#pending === null) return;
    const isWhole = this.#pending || !this.drawn;
    this.#pending = null;
    const width = this.area.clientWidth;
    if (!width) return;
    const renderer = (layer) => new CanvasRenderer(this.layers[layer], this.size.width, this.size.height, devicePixelRatio);
    if (isWhole) {
      this.size = { width, height: Math.round(this.plot.height(width)) };
      this.area.style.height = `${this.size.height}px`;
      this.drawn = this.plot.draw(renderer(0), this.size) ?? {};
    }
    const upper = renderer(1);
    this.drawn.over?.(upper);
    if (this.#drag?.to) {
      const { from: [left, top], to: [right, bottom] } = this.#drag;
      upper.path(corners({ left, top, right, bottom }), { stroke: "lit", dash: [3, 3] });
    }
  }

  #followPointer() {
    const { area, search } = this;
    const pointOf = ({ clientX, clientY }) => {
      const { left, top } = area.getBoundingClientRect();
      return [clientX - left, clientY - top];
    };
    const pick = (event) => this.drawn?.pick?.(pointOf(event)) ?? null;
    area.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.#drag = { from: pointOf(event) };
      area.setPointerCapture(event.pointerId);
    });
    area.addEventListener("pointermove", (event) => {
      const [x, y] = pointOf(event);
      const drag = this.#drag;
      if (drag && this.drawn?.within && (drag.to || Math.hypot(x - drag.from[0], y - drag.from[1]) > 6)) {
        drag.to = [x, y];
        search.point(null);
        search.select(this.drawn.within(drag.from, drag.to));
      } else if (event.pointerType !== "touch") {
        search.point(pick(event));
        area.toggleAttribute("data-pointing", search.pointed !== null);
      }
    });
    area.addEventListener("pointerup", (event) => {
      if (this.#drag && !this.#drag.to) {
        const unit = pick(event);
        if (unit !== null) search.toggle(unit);
        else if (this.drawn?.stepAt) search.setM(this.drawn.stepAt(pointOf(event)));
      }
    });
    area.addEventListener("lostpointercapture", () => {
      this.#drag = null;
      this.redraw(false);
    });
    area.addEventListener("pointerleave", () => search.point(null));
  }

  #press(event) {
    const { search } = this;
    const at = search.pointed === null ? search.n : search.byEntry.indexOf(search.pointed);
    const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: search.n }[event.key];
    if (event.altKey || event.metaKey) return;
    if (next !== undefined) search.point(search.byEntry[Math.min(Math.max(next, 0), search.n - 1)]);
    else if (event.key === "Escape") search.select([]);
    else if (["Enter", " "].includes(event.key) && search.pointed !== null) search.toggle(search.pointed);
    else return;
    event.preventDefault();
  }

  /** What is on screen, selection included, at a size and in colours that suit paper. */
  async #save(format) {
    const size = { width: 720, height: Math.round(this.plot.height(720)) };
    const themed = document.body.appendChild(element("div", { class: "for-print", hidden: true }));
    const canvas = element("canvas");
    const renderer = format === "svg" ? new SvgRenderer(size.width, size.height, themed) : new CanvasRenderer(canvas, size.width, size.height, 3, themed);
    renderer.path(corners({ left: 0, top: 0, right: size.width, bottom: size.height }), { fill: "paper" });
    this.plot.draw(renderer, size)?.over?.(renderer);
    themed.remove();
    const file = format === "svg"
      ? new Blob([new XMLSerializer().serializeToString(renderer.root)], { type: "image/svg+xml" })
      : await new Promise((resolve) => canvas.toBlob(resolve));
    const href = URL.createObjectURL(file);
    element("a", { href, download: `${this.figure.closest("[data-title]").dataset.title} ${this.figure.id}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}
