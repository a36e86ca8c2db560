// The timeline of capabilities: a lane for each, below one for the collections, over the chosen range.

const LANE_HEIGHT = 30;
const LANE_GAP = 4;
const LANE_NAME_WIDTH = 100;

class CapabilityView {
  /** @param {PageData} data @param {CapabilityData} timeline */
  constructor(data, timeline) {
    this.data = data;
    this.timeline = timeline;
    this.canvas = /** @type {HTMLCanvasElement} */ (element("lanes"));
    this.scale = new TimeScale(data, data.start, data.end, 0, 1);
    this.pauseLanes = timeline.pauses.length > 0 ? 1 : 0;
    this.canvas.addEventListener("mousemove", (event) => this.hover(event));
    this.canvas.addEventListener("mouseleave", (event) => showTooltip(event, null));
    element("lanes-note").textContent = [
      timeline.lanes.length === 0 ? "To get a lane for each capability, record with -e cpu,gc." :
        "Sampled: the lanes are estimated from samples, so they miss what is shorter than the time between two. " +
        "In a gap the capability was idle, or had no CPU.",
      this.pauseLanes ? "Exact: the pauses for collection (grey while waiting for a thread to stop), and any markers." :
        "Exact: any markers. To see every collection exactly, record with -e cpu,gc.",
      timeline.estimates ?? "",
      CapabilityView.describePauses(timeline.pauseFigures),
    ].join(" ");
  }

  /** @param {CapabilityData["pauseFigures"]} figures @returns {string} */
  static describePauses(figures) {
    if (!figures) return "";
    const [total, p50, p99, max] = [figures.total, figures.p50, figures.p99, figures.max].map((time) => spell(time, "nanoseconds"));
    return `In all, ${counted(figures.count, "pause")} took ${total}: p50 ${p50}, p99 ${p99}, max ${max}.`;
  }

  /** @param {number} lane counting that of the pauses @returns {number} */
  static topOf(lane) { return MARKER_NAME_HEIGHT + AXIS_HEIGHT + LANE_GAP + lane * (LANE_HEIGHT + LANE_GAP); }

  /** How many steps make a bar, so that it is wide enough to see. @returns {number} */
  stepsInBar() { return Math.ceil(3 * this.scale.timePerPixel / this.timeline.step); }

  /** @param {number} x @returns {number} the first step of the bar that is there */
  barAt(x) {
    const {start, step} = this.timeline;
    return Math.floor((this.scale.timeAt(x) - start) / step / this.stepsInBar()) * this.stepsInBar();
  }

  /** The mean share of each activity in a bar. @param {number[]} cells @param {number} first @returns {number[]} */
  sharesOf(cells, first) {
    const count = this.stepsInBar();
    return ACTIVITIES.map((_, activity) => {
      let sum = 0;
      for (let at = first; at < first + count; at++) sum += cells[at * ACTIVITIES.length + activity] ?? 0;
      return sum / count / 1000;
    });
  }

  /** @param {number} from @param {number} to */
  show(from, to) {
    const {lanes, pauses} = this.timeline;
    const height = CapabilityView.topOf(lanes.length + this.pauseLanes);
    this.canvas.style.height = `${height}px`;
    const context = freshContext(this.canvas);
    const scale = this.scale = new TimeScale(this.data, from, to, LANE_NAME_WIDTH, this.canvas.clientWidth);
    [...this.pauseLanes ? ["GC pauses"] : [], ...lanes.map(({name}) => name)].forEach((name, lane) => {
      const top = CapabilityView.topOf(lane);
      context.fillStyle = themeColour("--panel");
      context.fillRect(scale.left, top, scale.right - scale.left, LANE_HEIGHT);
      context.fillStyle = themeColour("--ink");
      context.fillText(printable(name), 0, top + 8, LANE_NAME_WIDTH - 6);
      context.fillStyle = themeColour("--faint");
      context.fillText(lane < this.pauseLanes ? "exact" : "sampled", 0, top + 22);
    });
    for (const [time, length, , waiting] of pauses) {
      for (const [activity, part] of Object.entries({GC: length, waiting})) {
        const x = Math.max(scale.xOf(time), scale.left);
        const end = scale.xOf(time + part / 1000);
        context.fillStyle = ACTIVITY_COLOURS[ACTIVITIES.indexOf(activity)];
        // However short a pause is, it leaves a trace.
        if (end >= x) context.fillRect(x, CapabilityView.topOf(0), Math.max(end - x, activity === "GC" ? 0.3 : 0), LANE_HEIGHT);
      }
    }
    lanes.forEach(({cells}, lane) => this.paintLane(context, cells, CapabilityView.topOf(lane + this.pauseLanes)));
    scale.paintAxis(context, MARKER_NAME_HEIGHT);
    scale.paintMarkers(context, height);
  }

  /** @param {CanvasRenderingContext2D} context @param {number[]} cells @param {number} top */
  paintLane(context, cells, top) {
    const {scale, timeline: {start, step}} = this;
    const xOf = (/** @type {number} */ at) => Math.max(scale.left, Math.round(scale.xOf(start + at * step)));
    for (let first = this.barAt(scale.left); first <= this.barAt(scale.right); first += this.stepsInBar()) {
      const shares = this.sharesOf(cells, first);
      const whole = Math.max(1, shares.reduce((sum, share) => sum + share));
      let y = top + LANE_HEIGHT;
      shares.forEach((share, activity) => {
        const height = share / whole * LANE_HEIGHT;
        context.fillStyle = ACTIVITY_COLOURS[activity];
        if (height > 0) context.fillRect(xOf(first), y -= height, xOf(first + this.stepsInBar()) - xOf(first), height);
      });
    }
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const {scale, timeline} = this;
    const index = Math.floor((event.offsetY - CapabilityView.topOf(0)) / (LANE_HEIGHT + LANE_GAP));
    const lane = timeline.lanes[index - this.pauseLanes];
    const pauses = timeline.pauses.filter(([time, length]) =>
      scale.xOf(time) - 2 <= event.offsetX && event.offsetX <= scale.xOf(time + length / 1000) + 2);
    if (event.offsetX < scale.left) showTooltip(event, lane?.name ?? null);
    else scale.showTooltip(event, [
      lane ? `${lane.name}, sampled: ${spellActivities(this.sharesOf(lane.cells, this.barAt(event.offsetX)), 1) || "idle"}` : "",
      ...pauses.slice(0, 3).map(([, length, generation, waiting]) =>
        `pause of ${spell(length, "nanoseconds")}, generation ${generation}` +
        (waiting ? `; ${spell(waiting, "nanoseconds")} of it waiting for a thread to stop` : ""))]);
  }
}
