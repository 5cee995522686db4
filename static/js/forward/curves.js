/** The plots against the subset size. The first steps are erratic, so they do not set the vertical scale. */
import { count, drawBands, drawCursor, drawLabel, extent, forwardAxes, nearest, tickText } from "./axes.js";

const COLOURS = ["inside", "outlier", "green", "pink", "gold"];
const height = (width) => Math.max(250, 0.56 * width);
const range = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index);
const from = (least, steps, curves) => curves.flatMap((curve) => curve.filter((_, index) => steps[index] >= least));

/** Draws dmin at `steps`. Each unit sits on the curve at the step just before it enters for good. */
function drawDmin(renderer, axes, search, steps, values) {
  const { box, x, y } = axes;
  const pointOf = (unit) => [x(search.entry[unit] - 1), y(values[search.entry[unit] - 1 - steps[0]])];
  const isShown = (unit) => pointOf(unit)[1] >= box.top;
  renderer.clip(box, () => renderer.path(axes.line(steps, values), { stroke: "ink", width: search.n > 1000 ? 1.2 : 2 }));
  renderer.dots(search.outliers.filter(isShown).map(pointOf), search.outliers.length > 100 ? 1.5 : 3, { fill: "outlier" });
  return {
    over(upper) {
      drawCursor(upper, axes, search.m);
      upper.dots(search.lit().filter(isShown).map(pointOf), search.selected.size > 30 ? 3 : 5, { fill: "lit", stroke: "paper" });
      for (const unit of search.named().filter(isShown)) drawLabel(upper, search.name(unit), pointOf(unit), box);
    },
    pick: (point) => nearest(search.units, pointOf, point),
    stepAt: ([at]) => x.invert(at),
  };
}

export const dminPlot = (search, isOn) => ({
  height,
  draw(renderer, size) {
    const scaled = isOn("scaled");
    const lastSteps = Math.max(30, 2 * search.outliers.length, search.n >> 6);
    const first = Math.max(search.m0, isOn("end") ? search.n - lastSteps : 0);
    const steps = range(first, search.n - 1);
    const values = steps.map((m) => (search.dmin[m] ?? NaN) * (scaled ? search.scale[m] : 1));
    const { steps: bandSteps, [scaled ? "scaled" : "unscaled"]: bands } = search.envelopes;
    const settled = Math.max(first, search.n / 5);
    const limits = extent([...from(settled, steps, [values]), ...from(settled, bandSteps, bands)]);
    const label = scaled ? "Minimum scaled distance" : "Minimum distance";
    const axes = forwardAxes(renderer, size, [first, search.n], limits, label, { typical: bands[2].at(-1), right: 34 });
    drawBands(renderer, axes, bandSteps, bands, ["1%", "5%", "50%", "95%", "99%"]);
    const drawn = drawDmin(renderer, axes, search, steps, values);
    if (search.signal >= first) {
      const point = [axes.x(search.signal), axes.y(values[search.signal - first])];
      renderer.dots([point], 6, { stroke: "outlier", width: 2 });
      renderer.text(`Signal at m = ${count(search.signal)}`, Math.max(point[0] - 11, axes.box.left + 115), Math.max(point[1] - 14, 10), { fill: "ink", anchor: "end", halo: true });
    }
    return drawn;
  },
});

export const distancesPlot = (search, isOn) => ({
  height,
  draw(renderer, size) {
    const scaled = isOn("scaled");
    const steps = search.fitSteps;
    const units = search.curves.toSorted((a, b) => search.isOutlier[a] - search.isOutlier[b]);
    const curves = units.map((unit) => search.curve(unit, scaled));
    const [, highest] = extent(from(0.4 * search.n, steps, curves));
    const label = scaled ? "Scaled distance" : "Distance";
    const typical = curves.map((curve) => curve[steps.length >> 1]).sort((a, b) => a - b)[units.length >> 2];
    const axes = forwardAxes(renderer, size, [search.m0, search.n], [0, highest], label, { typical });
    const { box, x, y } = axes;
    const stepNear = (m) => nearest(steps.keys(), (index) => [steps[index], 0], [m, 0], Infinity);
    const pointOf = (unit, index) => [x(steps[index]), y(search.curve(unit, false)[index] * (scaled ? search.scale[steps[index]] : 1))];
    const faint = units.length > 250 ? 0.25 : 0.45;
    renderer.clip(box, () => units.forEach((unit, index) => renderer.path(axes.line(steps, curves[index]),
      search.isOutlier[unit] ? { stroke: "outlier", alpha: search.outliers.length > 40 ? 0.45 : 0.85 } : { stroke: "inside", width: 0.8, alpha: faint })));
    return {
      over(upper) {
        drawCursor(upper, axes, search.m);
        const isFew = search.selected.size <= 6;
        upper.clip(box, () => search.lit(150).forEach((unit) => upper.path(axes.line(steps, search.curve(unit, scaled)),
          isFew || unit === search.pointed ? { stroke: "lit", width: 2.2 } : { stroke: "lit", alpha: 0.6 })));
        for (const unit of search.named()) drawLabel(upper, search.name(unit), pointOf(unit, stepNear(search.m)), box);
      },
      pick(point) {
        const index = stepNear(x.invert(point[0]));
        return nearest(units, (unit) => pointOf(unit, index), point, 10);
      },
      stepAt: ([at]) => x.invert(at),
    };
  },
});

export const resuperimpositionPlot = (search, currentFrame) => ({
  height,
  draw(renderer, size) {
    const { frames } = search.resuperimposition;
    const frame = currentFrame();
    const first = frame.steps[0];
    const all = search.dmin.slice(first, search.n);
    const judged = all.slice(0, Math.max(frame.n, search.resuperimposition.stop) - first);
    const limits = extent([...judged, ...frames.flatMap(({ bands }) => bands.flat())]);
    const axes = forwardAxes(renderer, size, [first, search.n], limits, "Minimum distance", { typical: frame.bands[1].at(-1), right: 42 });
    renderer.clip(axes.box, () => renderer.path(axes.line(range(first, search.n - 1), all), { stroke: "outside", dash: [2, 3] }));
    drawBands(renderer, axes, frame.steps, frame.bands, ["1%", "50%", "99%", "99.9%"]);
    renderer.text(`n = ${count(frame.n)}`, axes.box.left + 8, axes.box.top + 12, { fill: "ink", anchor: "start", size: 16, bold: true, halo: true });
    if (frame.leaves >= first) renderer.dots([[axes.x(frame.leaves), axes.y(search.dmin[frame.leaves])]], 7, { stroke: "outlier", width: 2 });
    return drawDmin(renderer, axes, search, range(first, frame.n - 1), all.slice(0, frame.n - first));
  },
});

export const startsPlot = (search, currentStarts) => ({
  height,
  draw(renderer, size) {
    const starts = currentStarts();
    if (!starts) return null;
    const { steps, curves, bands, groups, rows_used: n } = starts;
    const limits = extent([...from(n / 4, steps, [...curves, ...bands]), ...groups.map((group) => group.peak * 1.05)]);
    const axes = forwardAxes(renderer, size, [steps[0], n], limits, "Minimum distance", { typical: bands[1].at(-1), right: 34 });
    drawBands(renderer, axes, steps, bands, ["1%", "99%"]);
    renderer.clip(axes.box, () => curves.forEach((curve) => renderer.path(axes.line(steps, curve), { stroke: "inside", width: 0.7, alpha: 0.2 })));
    const peakOf = (group) => [axes.x(group.peak_step), axes.y(group.peak)];
    for (const group of groups) {
      renderer.dots([peakOf(group)], 4, { fill: "green" });
      drawLabel(renderer, `Group of ${count(group.size)}`, peakOf(group), axes.box, "ink");
    }
    return {
      over(upper) {
        const rows = search.lit().map((unit) => search.rows[unit]);
        const lit = groups.filter((group) => rows.filter((row) => group.members.has(row)).length > rows.length / 4);
        upper.dots(lit.map(peakOf), 7, { stroke: "lit", width: 2.5 });
      },
    };
  },
});

export const fanPlot = (search, currentFan) => ({
  height,
  draw(renderer, size) {
    const fan = currentFan();
    if (!fan) return null;
    const curves = Object.entries(fan).map(([power, curve]) => ({ power: Number(power), steps: Object.keys(curve).map(Number), values: Object.values(curve) }))
      .sort((a, b) => b.values.at(-1) - a.values.at(-1));
    const steps = extent(curves.flatMap((curve) => curve.steps));
    const limits = extent([-3, 3, ...curves.flatMap((curve) => curve.values)]);
    const axes = forwardAxes(renderer, size, steps, limits, "Signed root of the ratio", { right: 58 });
    drawBands(renderer, axes, steps, [[-2.58, -2.58], [2.58, 2.58]]);
    let level = -Infinity;
    for (const { power, steps: ms, values } of curves) {
      const colour = COLOURS[2 * power + 2];
      renderer.path(axes.line(ms, values), { stroke: colour, width: 1.8 });
      level = Math.max(axes.y(values.at(-1)), level + 13);
      renderer.text(`λ = ${tickText(power)}`, axes.box.right + 2, level, { fill: colour, anchor: "start", bold: true });
    }
    return { over: (upper) => drawCursor(upper, axes, search.m), stepAt: ([at]) => axes.x.invert(at) };
  },
});
