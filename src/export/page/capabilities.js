// The timeline of capabilities: a lane for each, below one for the collections, over the chosen
// range. A lane has three strips: what it did, the thread that ran most, and the function.

const STRIP_HEIGHT = 18;
const LANE_GAP = 8;
const LANES_TOP = MARKER_NAME_HEIGHT + AXIS_HEIGHT + 4;
const [ACTIVITY_STRIP, THREAD_STRIP, FUNCTION_STRIP, STRIPS] = [0, 1, 2, 3];
/** Stands for a function in a bar whose stacks mostly match the search. */
const MATCHED = -1;

class CapabilityView {
  /** @param {PageData} data @param {CapabilityData} timeline @param {Activities} activities @param {Change} change */
  constructor(data, timeline, activities, change) {
    this.data = data;
    this.timeline = timeline;
    this.activities = activities;
    this.change = change;
    this.canvas = /** @type {HTMLCanvasElement} */ (element("lanes"));
    this.scale = new TimeScale(data, data.start, data.end, 0, 1);
    this.firstTop = LANES_TOP + (timeline.pauses.length > 0 ? STRIP_HEIGHT + LANE_GAP : 0);
    const isMixed = timeline.lanes.some(([pid]) => pid !== timeline.lanes[0][0]);
    this.lanes = timeline.lanes.map(([pid, capability], index) =>
      ({pid, capability, number: index + 1, name: isMixed ? `${pid}: cap ${capability}` : `capability ${capability}`}))
      .sort((a, b) => a.pid - b.pid || a.capability - b.capability);
    /** @type {(LaneBar | undefined)[][]} */
    this.bars = [];
    /** @type {string[]} */
    this.threads = [];
    this.canvas.addEventListener("mousemove", (event) => this.hover(event));
    this.canvas.addEventListener("mouseleave", (event) => showTooltip(event, null));
    this.canvas.addEventListener("click", (event) => this.click(event));
    element("lanes-note").textContent = [
      timeline.lanes.length === 0 ? "To get a lane for each capability, record with -e cpu,gc." :
        `Sampled: the lanes are estimated from the samples of ${data.events[timeline.event].name}, so they miss what is shorter ` +
        "than the time between two. Grey is what you have not chosen; in a gap the capability was idle, or had no CPU.",
      timeline.pauses.length > 0 ? "Exact: the pauses for collection (grey while waiting for a thread to stop), and any markers." :
        "Exact: any markers. To see every collection exactly, record with -e cpu,gc.",
      timeline.estimates ?? "",
    ].join(" ");
  }

  /** @param {number} lane @param {number} [strip] @returns {number} */
  topOf(lane, strip = 0) { return this.firstTop + lane * (STRIPS * STRIP_HEIGHT + LANE_GAP) + strip * STRIP_HEIGHT; }

  /**
   * @param {Profile} profile of the lanes' event @param {{from: number, to: number, threads: boolean[], spanBit: number}} selection
   * @param {?FunctionSet} matches @param {Palette} palette
   */
  show(profile, selection, matches, palette) {
    const {from} = selection, to = Math.max(from, Math.min(selection.to, this.data.end));
    showPauses(this.data, this.timeline, from, selection.to, this.change);
    const height = this.topOf(this.lanes.length);
    this.canvas.style.height = `${height}px`;
    const context = freshContext(this.canvas);
    const width = this.canvas.clientWidth;
    this.scale = new TimeScale(this.data, from, to, width < 500 ? 64 : 100, width);
    this.bars = fillLanes(profile, selection, matches, this.scale);
    this.threads = profile.threads;
    if (this.timeline.pauses.length > 0) this.paintPauses(context);
    this.lanes.forEach(({name, number}, lane) => {
      const bars = this.bars[number] ?? [];
      const title = width < 500 ? name.replace("capability", "cap") : name;
      [title, "thread", "function"].forEach((text, strip) => this.paintStrip(context, text, this.topOf(lane, strip), strip ? "--faint" : "--ink"));
      this.paintActivities(context, bars, this.topOf(lane));
      for (const run of runsOf(bars, (bar) => largestFirst(bar.threads)[0][0])) {
        this.paintRun(context, run, this.topOf(lane, THREAD_STRIP), `hsl(${run.key * 137.5 % 360} 40% ${isDark() ? 32 : 80}%)`,
          {name: this.threads[run.key].replace(/^(.*\(pid \d+\), )?thread /s, "")});
      }
      for (const run of runsOf(bars, (bar) => bar.matched > bar.chosen / 2 ? MATCHED : largestFirst(bar.functions)[0][0])) {
        const frame = run.key === MATCHED ? {name: "matches"} : this.data.functions[run.key];
        this.paintRun(context, run, this.topOf(lane, FUNCTION_STRIP), run.key === MATCHED ? MATCH_COLOUR : palette.colourOf(frame), frame);
      }
    });
    this.scale.paintAxis(context, MARKER_NAME_HEIGHT);
    this.scale.paintMarkers(context, height);
  }

  /** @param {CanvasRenderingContext2D} context @param {string} title @param {number} top @param {string} ink */
  paintStrip(context, title, top, ink) {
    const {left, right} = this.scale;
    context.fillStyle = themeColour("--panel");
    context.fillRect(left, top, right - left, STRIP_HEIGHT - 1);
    context.fillStyle = themeColour(ink);
    context.fillText(title, 0, top + STRIP_HEIGHT / 2, left - 6);
  }

  /** @param {CanvasRenderingContext2D} context */
  paintPauses(context) {
    const {scale} = this;
    this.paintStrip(context, "GC pauses", LANES_TOP, "--ink");
    for (const [time, length, , waiting] of this.timeline.pauses) {
      for (const [activity, part] of Object.entries({GC: length, waiting})) {
        const x = Math.max(scale.xOf(time), scale.left);
        const end = scale.xOf(time + part / 1000);
        context.fillStyle = this.activities.colourOf(activity);
        // However short a pause is, it leaves a trace.
        if (end >= x) context.fillRect(x, LANES_TOP, Math.max(end - x, activity === "GC" ? 0.3 : 0), STRIP_HEIGHT - 1);
      }
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {(LaneBar | undefined)[]} bars @param {number} top */
  paintActivities(context, bars, top) {
    const colours = [...ACTIVITY_COLOURS, themeColour("--line")];
    bars.forEach((bar, index) => {
      let y = top + STRIP_HEIGHT - 1;
      if (bar) [...bar.activities, bar.others].forEach((share, activity) => {
        const height = share / Math.max(1, bar.chosen + bar.others) * (STRIP_HEIGHT - 1);
        context.fillStyle = colours[activity];
        if (height > 0) context.fillRect(this.scale.left + index * LANE_BAR_WIDTH, y -= height, LANE_BAR_WIDTH, height);
      });
    });
  }

  /**
   * @param {CanvasRenderingContext2D} context @param {{first: number, end: number}} run @param {number} top
   * @param {string} colour @param {Partial<Frame>} frame
   */
  paintRun(context, {first, end}, top, colour, frame) {
    const x = this.scale.left + first * LANE_BAR_WIDTH, width = (end - first) * LANE_BAR_WIDTH;
    context.fillStyle = colour;
    context.fillRect(x, top, width - (end - first > 2 ? 1 : 0), STRIP_HEIGHT - 1);
    const room = Math.floor((width - 7) / context.measureText("m").width);
    context.fillStyle = themeColour("--ink");
    if (room >= Math.min(4, frame.name?.length ?? 0)) context.fillText(FlameGraph.labelOf(frame, room), x + 3, top + STRIP_HEIGHT / 2);
  }

  /** @param {MouseEvent} event @returns {{name?: string, strip: number, bar?: LaneBar}} */
  placeOf({offsetX, offsetY}) {
    const index = Math.floor((offsetY - this.firstTop) / (STRIPS * STRIP_HEIGHT + LANE_GAP));
    const lane = this.lanes[index];
    return {name: lane?.name, strip: Math.floor((offsetY - this.topOf(index)) / STRIP_HEIGHT),
      bar: this.bars[lane?.number]?.[Math.floor((offsetX - this.scale.left) / LANE_BAR_WIDTH)]};
  }

  /** @param {MouseEvent} event */
  click(event) {
    const {strip, bar} = this.placeOf(event);
    if (!bar?.chosen || strip === ACTIVITY_STRIP) return;
    if (strip === THREAD_STRIP) this.change({thread: this.threads[largestFirst(bar.threads)[0][0]]});
    else if (strip === FUNCTION_STRIP) this.change({event: this.data.events[this.timeline.event].name, view: "table", by: "function",
      row: this.data.functions[largestFirst(bar.functions)[0][0]].name});
  }

  /** @param {LaneBar | undefined} bar @returns {string[]} */
  describe(bar) {
    if (!bar) return ["idle"];
    const whole = Math.max(1, bar.chosen + bar.others);
    /** @param {Map<number, number>} sums @param {(key: number) => string} nameOf @returns {string[]} */
    const busiest = (sums, nameOf) => largestFirst(sums).slice(0, 3).map(([key, share]) => `${percent(share, whole)}  ${nameOf(key)}`);
    return [[this.activities.spell(bar.activities, whole), bar.others ? `not chosen ${percent(bar.others, whole)}` : ""].filter(Boolean).join(", "),
      ...busiest(bar.threads, (key) => this.threads[key]), ...busiest(bar.functions, (key) => this.data.functions[key].name)];
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const {scale} = this;
    const {name, bar} = this.placeOf(event);
    const [doing, ...busiest] = this.describe(bar);
    const pauses = this.timeline.pauses.filter(([time, length]) =>
      scale.xOf(time) - 2 <= event.offsetX && event.offsetX <= scale.xOf(time + length / 1000) + 2);
    if (event.offsetX < scale.left) showTooltip(event, name ?? null);
    else scale.showTooltip(event, [...name ? [`${name}, sampled: ${doing}`, ...busiest] : [],
      ...pauses.slice(0, 3).map(([, length, generation, waiting]) =>
        `pause of ${spell(length, "nanoseconds")}${generation === null ? "" : `, generation ${generation}`}` +
        (waiting ? `; ${spell(waiting, "nanoseconds")} of it waiting for a thread to stop` : ""))]);
  }
}
