// Activity over time, with the heap's size and the markers. A range is chosen on it.

const BAR_WIDTH = 4;

class Timeline {
  /** @param {(from: number, to: number, gesture: string) => void} choose */
  constructor(choose) {
    Object.assign(this, {choose, canvas: element("timeline"), anchor: null});
    this.canvas.addEventListener("pointerdown", (event) => {
      this.anchor = event.offsetX;
      this.canvas.setPointerCapture(event.pointerId);
    });
    this.canvas.addEventListener("pointermove", (event) => this.anchor === null ? this.hover(event) : this.drag(event));
    this.canvas.addEventListener("pointerup", (event) => {
      this.drag(event, "");
      this.anchor = null;
    });
    this.canvas.addEventListener("pointercancel", () => this.anchor = null);
    this.canvas.addEventListener("pointerleave", (event) => showTooltip(event, null));
    this.canvas.addEventListener("keydown", (event) => this.press(event));
  }

  /** @param {Profile} profile @param {Selection} selection */
  show(profile, selection) {
    const key = [profile.name, profile.isRaw, this.canvas.clientWidth, selection.threads, selection.spanBit].join();
    Object.assign(this, {profile, selection, scale: new TimeScale(profile, profile.start, profile.end, 0, this.canvas.clientWidth)});
    if (key !== this.key) this.count();
    this.key = key;
    this.paint();
  }

  /** @param {number} time @returns {number} */
  xOf(time) { return this.scale.xOf(time); }
  /** Snaps to a marker. @param {number} x @returns {number} */
  timeAt(x) { return this.scale.markersNear(x)[0]?.[0] ?? this.scale.timeAt(x); }

  /** A mere click chooses everything. @param {PointerEvent} event @param {string} [gesture] */
  drag(event, gesture = "drag") {
    if (this.anchor === null) return;
    showTooltip(event, null);
    const ends = [this.anchor, event.offsetX].sort((a, b) => a - b);
    const [from, to] = ends.map((x) => this.timeAt(x));
    if (ends[1] - ends[0] < 3) this.choose(0, Infinity, gesture);
    else this.choose(from, from < to ? to : Math.max(to, this.scale.timeAt(ends[1])), gesture);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const [from, to] = [this.selection.from, Math.min(this.selection.to, this.profile.end)];
    const quarter = (to - from) / 4;
    const [back, ahead] = [Math.min(quarter, from - this.profile.start), Math.min(quarter, this.profile.end - to)];
    const range = {
      ArrowLeft: [from - back, to - back],
      ArrowRight: [from + ahead, to + ahead],
      "+": [from + quarter, to - quarter],
      "-": [from - 2 * quarter, to + 2 * quarter],
      Escape: [0, Infinity],
    }[event.key === "=" ? "+" : event.key];
    if (!range || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.choose(...range, "keys");
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const bar = this.bars[Math.floor(event.offsetX / this.barWidth)] ?? [];
    const total = bar.reduce((sum, weight) => sum + weight, 0);
    const time = this.scale.timeAt(event.offsetX);
    const heap = this.heapSizes().findLast((point) => point[0] <= time)?.[1];
    this.scale.showTooltip(event, [this.profile.activities.spell(bar, total), heap && `heap (the line) ${spell(heap, "bytes")}`]);
  }

  // A bar is wide enough to hold several samples, or the picture would be noise.
  count() {
    const {samples} = this.profile;
    const width = this.canvas.clientWidth;
    const isSampled = !/^(gc|exceptions|calls)\b/.test(this.profile.name);
    const count = Math.max(1, Math.floor(Math.min(width / BAR_WIDTH, isSampled ? samples.length / SAMPLE_FIELDS / 8 : Infinity)));
    this.barWidth = width / count;
    this.bars = Array.from({length: count}, () => this.profile.activities.names.map(() => 0));
    const {threads, spanBit} = this.selection;
    for (let at = 0; at < samples.length; at += SAMPLE_FIELDS) {
      if (!threads[samples[at + THREAD]] || (samples[at + SPANS] & spanBit) !== spanBit) continue;
      if (samples[at + this.profile.nodeField] === 0) continue;
      const end = Math.max(1e-6, Math.min(count, this.xOf(samples[at + TIME]) / this.barWidth));
      // Waiting threads are all listed at once, so each sample stands for the bars since the last listing.
      const length = this.profile.seesWaiting ? samples[at + WEIGHT] / 1000 / this.scale.timePerPixel / this.barWidth : 0;
      const start = Math.max(0, end - Math.max(length, 1e-6));
      for (let bar = Math.floor(start); bar < end; bar++)
        this.bars[bar][samples[at + ACTIVITY]] += samples[at + WEIGHT] * (Math.min(end, bar + 1) - Math.max(start, bar)) / (end - start);
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {number} floor */
  paintBars(context, floor) {
    const tallest = Math.max(1, ...this.bars.map((bar) => bar.reduce((sum, weight) => sum + weight, 0)));
    this.bars.forEach((bar, number) => {
      let y = floor;
      bar.forEach((weight, activity) => {
        const height = weight / tallest * (floor - MARKER_NAME_HEIGHT);
        context.fillStyle = this.profile.activities.colours[activity];
        context.fillRect(number * this.barWidth, y -= height, this.barWidth + 0.5, height);
      });
    });
  }

  /** Over time, the sum over the processes that have not ended. @returns {number[][]} */
  heapSizes() {
    const {figures, endings} = this.profile;
    const sizes = new Map();
    const ends = new Map(endings.map(({process, time}) => [process, time]));
    let sum = 0;
    const readings = () => [...figures, ...endings.map(({process, time}) => [time, process])].sort((a, b) => a[0] - b[0]);
    return this.sizes ??= readings().flatMap(([time, process, , , heap]) => {
      const earlier = sum;
      const size = time >= ends.get(process) ? 0 : heap;
      sum += size - (sizes.get(process) ?? 0);
      sizes.set(process, size);
      return heap === undefined ? [[time, earlier], [time, sum]] : [[time, sum]];
    });
  }

  /** @param {CanvasRenderingContext2D} context @param {number} floor */
  paintHeap(context, floor) {
    const points = this.heapSizes();
    const peak = points.reduce((most, [, size]) => Math.max(most, size), 0);
    context.beginPath();
    for (const [time, size] of peak ? points : []) context.lineTo(this.xOf(time), floor - size / peak * (floor - MARKER_NAME_HEIGHT));
    context.stroke();
  }

  paint() {
    const context = freshContext(this.canvas);
    const {clientWidth: width, clientHeight: height} = this.canvas;
    const floor = height - AXIS_HEIGHT;
    this.paintBars(context, floor);
    context.fillStyle = context.strokeStyle = themeColour("--ink");
    this.paintHeap(context, floor);
    this.scale.paintMarkers(context, floor);
    this.scale.paintAxis(context, floor);
    context.globalAlpha = 0.72;
    context.fillStyle = themeColour("--paper");
    context.fillRect(0, 0, this.xOf(this.selection.from), floor);
    context.fillRect(this.xOf(this.selection.to), 0, width, floor);
  }
}
