// Activity over time, with the heap's size and the markers. A range is chosen on it.

const BAR_WIDTH = 4;
const AXIS_HEIGHT = 16;

class Timeline {
  /** @param {Profile} profile @param {Selection} selection @param {(from: number, to: number) => void} choose */
  constructor(profile, selection, choose) {
    Object.assign(this, {profile, selection, choose, canvas: element("timeline"), anchor: null});
    this.canvas.addEventListener("pointerdown", (event) => {
      this.anchor = event.offsetX;
      this.canvas.setPointerCapture(event.pointerId);
    });
    this.canvas.addEventListener("pointermove", (event) => this.anchor === null ? this.hover(event) : this.drag(event));
    this.canvas.addEventListener("pointerup", (event) => {
      this.drag(event);
      this.anchor = null;
    });
    this.canvas.addEventListener("pointerleave", (event) => showTooltip(event, null));
    this.canvas.addEventListener("keydown", (event) => this.press(event));
  }

  /** @param {number} time @returns {number} */
  xOf(time) { return time / Math.max(this.profile.duration, 1) * this.canvas.clientWidth; }
  /** @param {number} x @returns {number} */
  timeAt(x) { return x / this.canvas.clientWidth * this.profile.duration; }

  /** A mere click chooses everything. @param {PointerEvent} event */
  drag(event) {
    if (this.anchor === null) return;
    showTooltip(event, null);
    const ends = [this.anchor, event.offsetX].sort((a, b) => a - b);
    if (ends[1] - ends[0] < 3) this.choose(0, Infinity);
    else this.choose(this.timeAt(ends[0]), this.timeAt(ends[1]));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const {from, to} = this.selection;
    const quarter = (to - from) / 4;
    const [back, ahead] = [Math.min(quarter, from), Math.min(quarter, this.profile.duration - to)];
    const range = {
      ArrowLeft: [from - back, to - back],
      ArrowRight: [from + ahead, to + ahead],
      "+": [from + quarter, to - quarter],
      "-": [from - 2 * quarter, to + 2 * quarter],
      Escape: [0, Infinity],
    }[event.key === "=" ? "+" : event.key];
    if (!range || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.choose(...range);
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const bar = this.bars[Math.floor(event.offsetX / this.barWidth)] ?? [];
    const total = bar.reduce((sum, weight) => sum + weight, 0);
    const time = this.timeAt(event.offsetX);
    const figures = this.profile.figures.findLast((row) => row[0] <= time);
    const markers = this.profile.markers.filter(([at]) => Math.abs(this.xOf(at) - event.offsetX) < 4);
    showTooltip(event, spell(time * 1000, "nanoseconds"), [
      bar.map((weight, activity) => weight && `${ACTIVITIES[activity]} ${percent(weight, total)}`).filter(Boolean).join(", "),
      figures?.[3] && `heap ${spell(figures[3], "bytes")}, live ${spell(figures[4], "bytes")}`,
      ...markers.slice(0, 5).map(([, text]) => `marker: ${text}`)]);
  }

  // A bar is wide enough to hold several samples, or the picture would be noise.
  count() {
    const {samples} = this.profile;
    const width = this.canvas.clientWidth;
    const count = Math.max(1, Math.floor(Math.min(width / BAR_WIDTH, samples.length / SAMPLE_FIELDS / 8)));
    this.barWidth = width / count;
    this.bars = Array.from({length: count}, () => ACTIVITIES.map(() => 0));
    const barsPerMicrosecond = count / Math.max(this.profile.duration, 1);
    for (let at = 0; at < samples.length; at += SAMPLE_FIELDS) {
      if (this.selection.thread >= 0 && samples[at + THREAD] !== this.selection.thread) continue;
      const bar = this.bars[Math.min(count - 1, Math.floor(samples[at + TIME] * barsPerMicrosecond))];
      bar[samples[at + ACTIVITY]] += samples[at + WEIGHT];
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {number} floor */
  paintBars(context, floor) {
    const tallest = Math.max(1, ...this.bars.map((bar) => bar.reduce((sum, weight) => sum + weight, 0)));
    this.bars.forEach((bar, number) => {
      let y = floor;
      bar.forEach((weight, activity) => {
        const height = weight / tallest * (floor - 6);
        context.fillStyle = ACTIVITY_COLOURS[activity];
        context.fillRect(number * this.barWidth, y -= height, this.barWidth + 0.5, height);
      });
    });
  }

  /** The sum over all processes. @param {CanvasRenderingContext2D} context @param {number} floor */
  paintHeap(context, floor) {
    const sizes = new Map();
    let sum = 0;
    const points = this.profile.figures.map(([time, process, , heap]) => {
      sum += heap - (sizes.get(process) ?? 0);
      sizes.set(process, heap);
      return [time, sum];
    });
    const peak = points.reduce((most, [, size]) => Math.max(most, size), 0);
    context.beginPath();
    for (const [time, size] of peak ? points : []) context.lineTo(this.xOf(time), floor - size / peak * (floor - 10));
    context.stroke();
  }

  /** @param {CanvasRenderingContext2D} context @param {number} floor */
  paintAxis(context, floor) {
    const rough = Math.max(this.timeAt(110), 1);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
    for (let time = 0; time < this.profile.duration; time += step) {
      context.fillRect(this.xOf(time), floor, 1, 5);
      context.fillText(`${+(time / 1e6).toFixed(6)} s`, this.xOf(time) + 4, floor + AXIS_HEIGHT / 2 + 1);
    }
  }

  paint() {
    const context = freshContext(this.canvas);
    const {clientWidth: width, clientHeight: height} = this.canvas;
    const floor = height - AXIS_HEIGHT;
    this.paintBars(context, floor);
    context.fillStyle = context.strokeStyle = themeColour("--ink");
    this.paintHeap(context, floor);
    for (const x of new Set(this.profile.markers.map(([time]) => Math.round(this.xOf(time))))) {
      context.fillRect(x, 0, 1, floor);
      context.fillRect(x, 0, 6, 5);
    }
    context.fillStyle = themeColour("--faint");
    this.paintAxis(context, floor);
    context.globalAlpha = 0.72;
    context.fillStyle = themeColour("--paper");
    context.fillRect(0, 0, this.xOf(this.selection.from), floor);
    context.fillRect(this.xOf(this.selection.to), 0, width, floor);
  }
}
