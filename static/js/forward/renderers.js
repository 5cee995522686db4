/**
 * Two renderers with the same strokes, so that one drawing serves the screen and the download.
 * Points are [x, y] in CSS pixels. Colours are the names of the --plot variables.
 */
const FONT = "Inter, system-ui, Helvetica, Arial, sans-serif";

function palette(node) {
  const style = getComputedStyle(node);
  const known = {};
  return (name) => (name ? known[name] ??= style.getPropertyValue(`--plot-${name}`).trim() : "none");
}

/** Calls `to(x, y, isNewRun)` for each point; the line breaks at a point that is not finite. */
function trace(points, to) {
  let fresh = true;
  for (const [x, y] of points) {
    const isFinite = Number.isFinite(x + y);
    if (isFinite) to(x, Math.max(-1e4, Math.min(y, 1e4)), fresh);
    fresh = !isFinite;
  }
}

export class CanvasRenderer {
  constructor(canvas, width, height, ratio, themed = canvas) {
    Object.assign(canvas, { width: Math.round(width * ratio), height: Math.round(height * ratio) });
    this.context = canvas.getContext("2d");
    this.context.scale(ratio, ratio);
    this.context.lineJoin = "round";
    this.colour = palette(themed);
  }

  #paint({ fill, stroke, width = 1, alpha = 1, dash = [] }) {
    const { context } = this;
    Object.assign(context, { globalAlpha: alpha, lineWidth: width, fillStyle: this.colour(fill), strokeStyle: this.colour(stroke) });
    context.setLineDash(dash);
    if (fill) context.fill();
    if (stroke) context.stroke();
  }

  path(points, style) {
    this.context.beginPath();
    trace(points, (x, y, fresh) => (fresh ? this.context.moveTo(x, y) : this.context.lineTo(x, y)));
    this.#paint(style);
  }

  dots(points, radius, style) {
    const ratio = this.context.getTransform().a;
    if (radius < 1.5) return this.#specks(points, radius, style, ratio);
    // One stamp copied many times is far quicker than thousands of arcs.
    const side = 2 * Math.ceil(radius + (style.width ?? 1));
    const stamp = new CanvasRenderer(document.createElement("canvas"), side, side, ratio, document.body);
    stamp.colour = this.colour;
    stamp.context.arc(side / 2, side / 2, radius, 0, 2 * Math.PI);
    stamp.#paint(style);
    this.context.globalAlpha = 1;
    trace(points, (x, y) => this.context.drawImage(stamp.context.canvas, x - side / 2, y - side / 2, side, side));
  }

  /** Dots too small to look round, as squares on whole pixels, which are quicker still. */
  #specks(points, radius, { fill, stroke, alpha = 1 }, ratio) {
    const side = Math.round(2 * radius * ratio) / ratio;
    const snap = (centre) => Math.round((centre - side / 2) * ratio) / ratio;
    Object.assign(this.context, { fillStyle: this.colour(fill ?? stroke), globalAlpha: alpha });
    for (const point of points) this.context.fillRect(snap(point[0]), snap(point[1]), side, side);
  }

  text(words, x, y, { fill = "muted", size = 12, anchor = "middle", bold = false, upright = false, halo = false } = {}) {
    const { context } = this;
    context.save();
    context.translate(x, y);
    if (upright) context.rotate(-Math.PI / 2);
    Object.assign(context, {
      font: `${bold ? 600 : 400} ${size}px ${FONT}`, textAlign: anchor === "middle" ? "center" : anchor, textBaseline: "middle",
      fillStyle: this.colour(fill), strokeStyle: this.colour("paper"), lineWidth: 3.5, globalAlpha: 1,
    });
    context.setLineDash([]);
    if (halo) context.strokeText(words, 0, 0);
    context.fillText(words, 0, 0);
    context.restore();
  }

  clip({ left, top, right, bottom }, draw) {
    this.context.save();
    this.context.beginPath();
    this.context.rect(left, top, right - left, bottom - top);
    this.context.clip();
    draw();
    this.context.restore();
  }
}

export class SvgRenderer {
  constructor(width, height, themed) {
    this.root = this.group = this.#add("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FONT, "stroke-linejoin": "round" });
    this.colour = palette(themed);
    this.clips = 0;
  }

  #add(tag, attributes, parent = this.group) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) if (value) node.setAttribute(name, value);
    parent?.append(node);
    return node;
  }

  #paint({ fill, stroke, width = 1, alpha = 1, dash = [] }) {
    return {
      fill: this.colour(fill), stroke: this.colour(stroke), "stroke-width": width,
      "fill-opacity": alpha, "stroke-opacity": alpha, "stroke-dasharray": dash.join(" "),
    };
  }

  path(points, style) {
    let d = "";
    trace(points, (x, y, fresh) => { d += `${fresh ? "M" : "L"}${x.toFixed(1)} ${y.toFixed(1)}`; });
    this.#add("path", { d, ...this.#paint(style) });
  }

  dots(points, r, style) {
    const group = this.#add("g", this.#paint(style));
    trace(points, (x, y) => this.#add("circle", { cx: x.toFixed(1), cy: y.toFixed(1), r }, group));
  }

  text(words, x, y, { fill = "muted", size = 12, anchor = "middle", bold = false, upright = false, halo = false } = {}) {
    this.#add("text", {
      transform: `translate(${x} ${y})${upright ? " rotate(-90)" : ""}`, dy: ".35em", fill: this.colour(fill), "font-size": size,
      "text-anchor": anchor, "font-weight": bold && 600, stroke: halo && this.colour("paper"), "stroke-width": 3.5, "paint-order": "stroke",
    }).textContent = words.replace(/\p{Cc}/gu, " ");
  }

  clip({ left, top, right, bottom }, draw) {
    const outer = this.group;
    const id = `clip${++this.clips}`;
    this.#add("rect", { x: left, y: top, width: right - left, height: bottom - top }, this.#add("clipPath", { id }));
    this.group = this.#add("g", { "clip-path": `url(#${id})` });
    draw();
    this.group = outer;
  }
}
