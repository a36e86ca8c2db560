// What the charts over time share: the scale, the axis and the markers.

const AXIS_HEIGHT = 16;
const MARKER_NAME_HEIGHT = 15;
/** In pixels: how near a marker must be for the pointer to mean it. */
const MARKER_REACH = 6;

/** Past ten minutes as h:mm:ss. @param {number} time @param {number} end of the recording @returns {string} */
function spellMoment(time, end) {
  if (end < 600e6) return `${secondsOf(time)} s`;
  const minutes = String(Math.floor(time / 60e6) % 60).padStart(2, "0");
  const seconds = Math.round(time % 60e6) / 1e6;
  return `${Math.floor(time / 3600e6)}:${minutes}:${seconds < 10 ? "0" : ""}${seconds}`;
}

/** To the millisecond. @param {number} time @param {number} end of the recording @returns {string} */
const spellRoughMoment = (time, end) => spellMoment(Math.round(time / 1000) * 1000, end);

class TimeScale {
  /** @param {PageData} data @param {number} from @param {number} to @param {number} left @param {number} right in pixels */
  constructor(data, from, to, left, right) {
    this.data = data;
    this.from = from;
    this.to = to;
    this.left = left;
    this.right = right;
    this.timePerPixel = Math.max(to - from, 1) / Math.max(right - left, 1);
  }

  /** @param {number} time @returns {number} */
  xOf(time) { return this.left + (time - this.from) / this.timePerPixel; }
  /** @param {number} x @returns {number} */
  timeAt(x) { return this.from + (x - this.left) * this.timePerPixel; }

  /** @param {number} x @returns {Marker[]} nearest first */
  markersNear(x) {
    const distance = (/** @type {Marker} */ [time]) => Math.abs(this.xOf(time) - x);
    return this.data.markers.filter((marker) => distance(marker) <= MARKER_REACH).sort((a, b) => distance(a) - distance(b));
  }

  /** @param {MouseEvent} event @param {string[]} lines @param {number} [time] */
  showTooltip(event, lines, time = this.timeAt(event.offsetX)) {
    const precision = 10 ** Math.floor(Math.log10(this.timePerPixel));
    showTooltip(event, spellMoment(Math.round(time / precision) * precision, this.data.end),
      [...lines, ...this.markersNear(event.offsetX).slice(0, 5).map(([, text]) => `marker: ${text}`)]);
  }

  /** @param {CanvasRenderingContext2D} context @param {number} floor */
  paintAxis(context, floor) {
    const rough = Math.max(this.timePerPixel * 100, 1);
    const power = 10 ** Math.floor(Math.log10(rough));
    const clockSteps = rough > 10e6 ? [15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400] : [];
    const steps = [...clockSteps.map((seconds) => seconds * 1e6), ...[1, 2, 5].map((factor) => factor * power)];
    const step = steps.find((candidate) => candidate >= rough) ?? 10 * power;
    context.fillStyle = themeColour("--faint");
    for (let time = Math.ceil(this.from / step) * step; time < this.to; time += step) {
      const label = spellMoment(time, this.data.end);
      context.fillRect(this.xOf(time), floor, 1, 5);
      if (this.xOf(time) + 4 + context.measureText(label).width < this.right)
        context.fillText(label, this.xOf(time) + 4, floor + AXIS_HEIGHT / 2 + 1);
    }
  }

  /** Each has as much of its name as fits before the next. @param {CanvasRenderingContext2D} context @param {number} floor */
  paintMarkers(context, floor) {
    const shown = this.data.markers.filter(([time]) => time >= this.from && time <= this.to);
    const columns = [...new Map(shown.map(([time, text]) => [Math.round(this.xOf(time)), text]))];
    // Lines would hide the chart where there are this many.
    const length = columns.length > (this.right - this.left) / 12 ? 5 : floor;
    const characterWidth = context.measureText("m").width;
    context.fillStyle = themeColour("--ink");
    columns.forEach(([x, text], index) => {
      context.fillRect(x, 0, 1, length);
      const room = Math.floor(((columns[index + 1]?.[0] ?? this.right) - x - 6) / characterWidth);
      const name = printable(text);
      if (room >= Math.min(4, name.length))
        context.fillText(name.length <= room ? name : `${name.slice(0, room - 1)}…`, x + 4, MARKER_NAME_HEIGHT / 2 + 1);
    });
  }
}
