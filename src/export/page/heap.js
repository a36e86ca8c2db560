// The heap, or another snapshot event, over time as stacked bands, on which a moment is chosen; and
// the census of that moment.

/** Further bands share one grey band. */
const BAND_HUES = [32, 205, 135, 350, 265, 55, 175, 315, 95, 230];
const MOST_CENSUS_ROWS = 400;
/** The largest census is pointed out if it is this many times the chosen one. */
const NOTABLE_PEAK = 1.1;

class HeapView {
  /** @param {PageData} data @param {Change} change @param {() => void} draw */
  constructor(data, change, draw) {
    this.draw = draw;
    this.search = new Search([], draw);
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
    /** @type {number[]} see bandsByPeak */
    this.ranked = [];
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

  /** @returns {number} the index of the largest moment */
  get peak() {
    const totals = this.moments.map(({total}) => total);
    return totals.indexOf(Math.max(...totals));
  }

  /** @returns {string[]} what to know of the chosen moment */
  notices() {
    const {censuses, total, time} = this.moments[this.index], peak = this.moments[this.peak];
    const {history, firstCensusNotices = []} = this.event;
    return [...censuses.flatMap(({doubt}) => doubt === null ? [] : [`This census may be short: ${doubt}`]),
      ...time === history?.shown ? firstCensusNotices : [],
      ...peak.total > NOTABLE_PEAK * total ? [`This is not the largest census: that at ${
        spellRoughMoment(peak.time, this.data.end)} has ${spell(peak.total, this.event.unit)}.`] : []];
  }

  /** Paths that are each too small to keep count as [other]. @param {string} name of a band @param {number} found in paths @returns {string} */
  explainShortfall(name, found) {
    const size = this.moments[this.index].bytes.get(this.names.indexOf(name)) ?? 0;
    return found >= size * 0.99 ? "" : `Of the ${spell(size, this.event.unit)} of ${name}, ${spell(size - found, this.event.unit)} ` +
      "is not shown here: it lies in groups too small to have paths of their own, which count as [other], or in frames that the export hid.";
  }

  /** What a census shows of each band, once it is chosen. @returns {string} */
  get detail() {
    return this.event.hasRetainers ? "what holds it" : "its stacks";
  }

  /** @param {Profile & Required<Pick<Profile, "history">>} profile @param {string} at @param {string[]} processes @returns {Moment | undefined} */
  select(profile, at, processes) {
    const {bands, censuses, shown} = profile.history;
    if (profile !== this.event) {
      const frames = bands.length ? bands : profile.functions;
      this.names = frames.map(({name}) => name);
      this.search.stop();
      this.search = new Search(frames, this.draw);
    }
    if (profile !== this.event || processes.join() !== this.processes) {
      // A process whose censuses have none of the exported stacks is not among the event's threads.
      const isChosen = (/** @type {Census} */ {process}) => processes.includes(process) || processes.length === profile.threads.length;
      this.moments = momentsOf((bands.length ? censuses : withLeavesAsBands(profile, censuses)).filter(isChosen), this.data.endings);
      this.ranked = bandsByPeak(this.moments);
    }
    this.event = profile;
    this.processes = processes.join();
    this.index = at === "peak" ? this.peak : this.nearest(timeOf(at, shown));
    const moment = this.moments[this.index];
    this.bands = moment ? colouredBands(this.ranked, moment, BAND_HUES.length) : [];
    return moment;
  }

  /** @param {number} rank among `bands` @returns {string} */
  static colourOf(rank) {
    return rank in BAND_HUES ? `hsl(${BAND_HUES[rank]} 58% ${isDark() ? 46 : 64}%)` : `hsl(220 6% ${isDark() ? 40 : 72}%)`;
  }

  paint() {
    const {moments, bands} = this;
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

  /** @param {Set<number>} bands @returns {number} their size at the chosen moment */
  sizeOf(bands) {
    return [...this.moments[this.index].bytes].reduce((sum, [band, size]) => sum + (bands.has(band) ? size : 0), 0);
  }

  /** @param {?Set<number>} matches the bands that `search` has found */
  showCensus(matches) {
    const {bytes, objects, total} = this.moments[this.index];
    const hasHistory = this.moments.length > 1;
    const rows = [...bytes].filter(([band]) => !matches || matches.has(band))
      .sort((a, b) => b[1] - a[1]).slice(0, MOST_CENSUS_ROWS).map(([band, size]) => {
        const name = this.names[band];
        const growth = hasHistory ? [changeCell(this.moments[0].bytes.get(band) ?? 0, size, this.event.unit)] : [];
        const count = textCell(objects.get(band) ? spell(objects.get(band) ?? 0, "events") : "");
        return choosableRow([shareCell(size, total, this.event.unit), ...growth, count, nameCell(name, HeapView.colourOf(this.bands.indexOf(band)))],
          name, () => this.change({view: "inverted", focus: `leaf:${name}`, search: "", zoom: "", izoom: ""}));
      });
    /** @type {[string, string][]} */
    const growthColumn = hasHistory ? [["since the first", "number"]] : [];
    element("census").replaceChildren(tableOf([[this.event.noun, "share"], ...growthColumn, ["objects", "number"], ["what", "name"]], rows));
  }
}
