// The heap, or another snapshot event, over time as stacked bands, on which a moment is chosen; and
// the census of that moment.

/** Further bands share one grey band. */
const BAND_HUES = [32, 205, 135, 350, 265, 55, 175, 315, 95, 230];
/** So do those with less than this share of the chart, which could not be seen. */
const THINNEST_BAND = 0.003;
const MOST_CENSUS_ROWS = 400;

/**
 * @typedef {Object} Moment
 * @property {number} time
 * @property {Census[]} censuses the latest of each process
 * @property {Map<number, number>} bytes by band
 * @property {Map<number, number>} objects by band
 * @property {number} total
 */

/**
 * An event with no bands of its own gets one for each function that is a leaf.
 * @param {Profile} profile @param {Census[]} censuses @returns {Census[]}
 */
function withLeavesAsBands({samples, threads, frames, nodeField}, censuses) {
  /** @type {Map<string, Census>} */
  const copies = new Map(censuses.map((census) => [`${census.time} ${census.process}`, {...census, bands: []}]));
  for (let at = 0; at < samples.length; at += SAMPLE_FIELDS) {
    const census = copies.get(`${samples[at + TIME]} ${threads[samples[at + THREAD]]}`);
    if (samples[at + nodeField]) census?.bands.push(frames[samples[at + nodeField]], samples[at + WEIGHT], 0);
  }
  return [...copies.values()];
}

class HeapView {
  /** @param {PageData} data @param {Change} change */
  constructor(data, change) {
    this.data = data;
    /** @type {EventData | Profile} */
    this.event = data.events[data.event];
    /** @type {string[]} by band */
    this.names = [];
    this.change = change;
    this.canvas = /** @type {HTMLCanvasElement} */ (element("bands"));
    this.scale = new TimeScale(data, data.start, data.end, 0, 1);
    /** @type {Moment[]} */
    this.moments = [];
    /** @type {number[]} those with a colour, from the bottom up */
    this.bands = [];
    this.index = 0;
    /** @type {?string} */
    this.processes = null;
    this.canvas.addEventListener("click", (event) => this.choose(this.nearest(this.scale.timeAt(event.offsetX))));
    this.canvas.addEventListener("mousemove", (event) => this.hover(event));
    this.canvas.addEventListener("mouseleave", (event) => showTooltip(event, null));
    this.canvas.addEventListener("keydown", (event) => {
      const step = {ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity}[event.key];
      if (!step || event.altKey) return;
      event.preventDefault();
      this.choose(Math.max(0, Math.min(this.index + step, this.moments.length - 1)), "census");
    });
  }

  /** @param {number} index @param {string} [gesture] */
  choose(index, gesture) {
    if (this.moments[index]) this.change({at: secondsOf(this.moments[index].time)}, gesture);
  }

  /** @param {number} time @returns {number} the index of a moment */
  nearest(time) {
    const distances = this.moments.map((moment) => Math.abs(moment.time - time));
    return distances.indexOf(Math.min(...distances));
  }

  /** @param {Census[]} censuses */
  findMoments(censuses) {
    /** @type {Map<string, Census>} */
    const latest = new Map();
    /** @type {Map<number, number>} */
    const areas = new Map();
    this.moments = censuses.map((census) => {
      latest.set(census.process, census);
      /** @type {Moment} */
      const moment = {time: census.time, censuses: [...latest.values()], bytes: new Map(), objects: new Map(), total: 0};
      for (const {bands} of moment.censuses) {
        for (let at = 0; at < bands.length; at += 3) {
          for (const sums of [moment.bytes, areas]) sums.set(bands[at], (sums.get(bands[at]) ?? 0) + bands[at + 1]);
          moment.objects.set(bands[at], (moment.objects.get(bands[at]) ?? 0) + bands[at + 2]);
          moment.total += bands[at + 1];
        }
      }
      return moment;
    });
    const wholeArea = this.moments.reduce((sum, {total}) => sum + total, 0);
    this.bands = [...areas].filter(([, area]) => area >= wholeArea * THINNEST_BAND).sort((a, b) => b[1] - a[1])
      .slice(0, BAND_HUES.length).map(([band]) => band);
  }

  /** What a census shows of each band, once it is chosen. @returns {string} */
  get detail() {
    return this.event.hasRetainers ? "what holds it" : "its stacks";
  }

  /** @param {Profile & Required<Pick<Profile, "history">>} profile @param {string} at @param {string[]} processes @returns {Moment | undefined} */
  select(profile, at, processes) {
    const {names, censuses, shown} = profile.history;
    if (profile !== this.event || processes.join() !== this.processes) {
      this.names = names.length ? names : profile.functions.map(({name}) => name);
      this.findMoments((names.length ? censuses : withLeavesAsBands(profile, censuses)).filter(({process}) => processes.includes(process)));
    }
    this.event = profile;
    this.processes = processes.join();
    this.index = this.nearest(timeOf(at, shown));
    return this.moments[this.index];
  }

  /** @param {number} rank among `bands` @returns {string} */
  static colourOf(rank) {
    return rank in BAND_HUES ? `hsl(${BAND_HUES[rank]} 58% ${isDark() ? 46 : 64}%)` : `hsl(220 6% ${isDark() ? 40 : 72}%)`;
  }

  paint() {
    const {moments, bands} = this;
    element("heap-chart").hidden = moments.length < 2;
    if (moments.length < 2) return;
    const context = freshContext(this.canvas);
    const floor = this.canvas.clientHeight - AXIS_HEIGHT;
    const scale = this.scale = new TimeScale(this.data, this.data.start, this.data.end, 0, this.canvas.clientWidth - 2);
    const peak = Math.max(1, ...moments.map(({total}) => total));
    const yOf = (/** @type {number} */ bytes) => floor - bytes / peak * (floor - MARKER_NAME_HEIGHT - 6);
    // Each band is filled down to the floor, so the highest comes first.
    for (let rank = bands.length; rank >= 0; rank--) {
      context.beginPath();
      context.moveTo(scale.xOf(moments[0].time), floor);
      for (const {time, bytes, total} of moments) {
        const below = bands.slice(0, rank + 1).reduce((sum, band) => sum + (bytes.get(band) ?? 0), 0);
        context.lineTo(scale.xOf(time), yOf(rank === bands.length ? total : below));
      }
      context.lineTo(scale.xOf(moments[moments.length - 1].time), floor);
      context.fillStyle = HeapView.colourOf(rank === bands.length ? -1 : rank);
      context.fill();
    }
    scale.paintAxis(context, floor);
    for (const {time} of moments) context.fillRect(scale.xOf(time), floor - 3, 1, 3);
    scale.paintMarkers(context, floor);
    for (const bytes of [peak, peak / 2]) {
      context.fillText(spell(bytes, this.event.unit), 4, yOf(bytes) + 9);
      context.fillRect(0, yOf(bytes), 56, 0.6);
    }
    context.fillStyle = themeColour("--accent");
    context.fillRect(scale.xOf(moments[this.index].time) - 1.5, MARKER_NAME_HEIGHT, 3, floor - MARKER_NAME_HEIGHT);
    element("band-legend").replaceChildren(...[...bands.map((band) => this.names[band]), "all else"].map((name, rank) =>
      create("li", name, {"--swatch": HeapView.colourOf(rank === bands.length ? -1 : rank)})));
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const {time, bytes, total} = this.moments[this.nearest(this.scale.timeAt(event.offsetX))];
    const largest = [...bytes].sort((a, b) => b[1] - a[1]).slice(0, 5);
    this.scale.showTooltip(event, [`${spell(total, this.event.unit)} ${this.event.noun}; click to see ${this.detail}`,
      ...largest.map(([band, size]) => `${spell(size, this.event.unit)}  ${this.names[band]}`)], time);
  }

  /** @param {string} wanted text that a band's name must have */
  showCensus(wanted) {
    const {bytes, objects, total} = this.moments[this.index];
    const hasHistory = this.moments.length > 1;
    const rows = [...bytes].filter(([band]) => this.names[band].toLowerCase().includes(wanted.trim().toLowerCase()))
      .sort((a, b) => b[1] - a[1]).slice(0, MOST_CENSUS_ROWS).map(([band, size]) => {
        const name = this.names[band];
        const growth = hasHistory ? [changeCell(this.moments[0].bytes.get(band) ?? 0, size, this.event.unit)] : [];
        const count = textCell(objects.get(band) ? spell(objects.get(band) ?? 0, "events") : "", "number wide-only");
        return choosableRow([shareCell(size, total, this.event.unit), ...growth, count, nameCell(name, HeapView.colourOf(this.bands.indexOf(band)))],
          name, () => this.change({view: "flame", search: name}));
      });
    /** @type {[string, string][]} */
    const growthColumn = hasHistory ? [["since the first", "number"]] : [];
    element("census").replaceChildren(tableOf([[this.event.noun, "share"], ...growthColumn, ["objects", "number wide-only"], ["what", ""]], rows));
  }
}
