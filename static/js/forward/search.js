/** One search, and the state that its plots share. A unit is an index into the arrays of `data`. */
import { count, shorten } from "./axes.js";

const MAX_LABELS = 6;

export class Search extends EventTarget {
  pointed = null;
  selected = new Set();

  constructor(data) {
    super();
    Object.assign(this, data);
    this.units = data.rows.map((_, unit) => unit);
    this.isOutlier = new Uint8Array(data.n);
    for (const unit of data.outliers) this.isOutlier[unit] = 1;
    this.byEntry = this.units.toSorted((a, b) => data.entry[a] - data.entry[b]);
    this.fitSteps = data.fits.map((fit) => fit.m);
    this.distances = new Map();
    this.setM(data.n - data.outliers.length);
  }

  changed(what) {
    this.dispatchEvent(new Event(what));
  }

  setM(m) {
    this.m = Math.min(Math.max(Math.round(m), this.m0), this.n);
    this.inside = new Uint8Array(this.n);
    const { steps, units } = this.moves;
    for (let move = 0; steps[move] <= this.m; move++) this.inside[units[move]] ^= 1;
    this.changed("m");
  }

  point(unit) {
    if (unit === this.pointed) return;
    this.pointed = unit;
    this.changed("lit");
  }

  select(units) {
    this.selected = new Set(units);
    this.changed("lit");
  }

  toggle(unit) {
    if (!this.selected.delete(unit)) this.selected.add(unit);
    this.changed("lit");
  }

  /** The units to light up, thinned to about `most`, with the one pointed at on top. */
  lit(most = 2000) {
    const stride = Math.ceil(this.selected.size / most);
    const units = [...this.selected].filter((unit, index) => index % stride === 0 && unit !== this.pointed);
    return this.pointed === null ? units : [...units, this.pointed];
  }

  /** The lit units that there is room to name. */
  named() {
    return this.selected.size <= MAX_LABELS ? this.lit() : [this.pointed].filter((unit) => unit !== null);
  }

  /** A label that several rows share does not say which one is meant. */
  name(unit) {
    this.hasOwnLabels ??= new Set(this.labels).size > 0.9 * this.n;
    return (this.hasOwnLabels && shorten(this.labels[unit], 16)) || String(this.rows[unit]);
  }

  describe(unit) {
    const label = this.labels[unit] ? ` (${shorten(this.labels[unit], 30)})` : "";
    const verdict = this.isOutlier[unit] ? " is an outlier. It" : "";
    return `Row ${this.rows[unit]}${label}${verdict} enters at m = ${count(this.entry[unit])}, and is ${this.fromClean[unit]} from the clean rows.`;
  }

  /** The unit's distance at each of `fitSteps`. With z = (1, y), its leverage |Wz|² is 1/m + d²/(m − 1). */
  curve(unit, scaled) {
    if (!this.distances.has(unit)) {
      const own = this.columns.map(({ values, centre, spread }) => (values[unit] - centre) / spread);
      const z = [1, ...(this.searched?.[unit] ?? own)];
      this.distances.set(unit, this.fits.map(({ m, root }) => {
        let leverage = 0;
        for (let row = 0, at = 0; row < z.length; row++) {
          let sum = 0;
          for (let column = 0; column <= row; column++) sum += root[at++] * z[column];
          leverage += sum * sum;
        }
        return Math.sqrt(Math.max(leverage - 1 / m, 0) * (m - 1));
      }));
    }
    const distances = this.distances.get(unit);
    return scaled ? distances.map((distance, index) => distance * this.scale[this.fitSteps[index]]) : distances;
  }

  /** The units that a text such as "3, 10-12, Paris" names. */
  find(text) {
    const terms = text.toLowerCase().split(/[,;]/).map((term) => term.trim()).filter(Boolean);
    const tests = terms.map((term) => {
      const ranges = /^[\d\s–-]+$/.test(term) ? [...term.matchAll(/(\d+)(?:\s*[–-]\s*(\d+))?/g)] : [];
      return (unit) => ranges.some(([, first, last]) => this.rows[unit] >= first && this.rows[unit] <= (last ?? first))
        || (ranges.length ? this.labels[unit] === term : this.labels[unit]?.toLowerCase().includes(term));
    });
    return this.units.filter((unit) => tests.some((test) => test(unit)));
  }
}
