// Shares out the samples of a range among the bars of the capabilities' lanes.

/** In pixels. */
const LANE_BAR_WIDTH = 3;

/**
 * Each figure is a share of the bar's time.
 * @typedef {Object} LaneBar
 * @property {number} chosen
 * @property {number} others of the samples that the choice of threads or spans leaves out
 * @property {number} matched of the chosen, those whose stack has a match of the search
 * @property {number[]} activities these three are of the chosen too
 * @property {Map<number, number>} threads
 * @property {Map<number, number>} functions the leaves
 */

/** @param {Map<number, number>} sums @param {number} key @param {number} amount */
function addTo(sums, key, amount) {
  sums.set(key, (sums.get(key) ?? 0) + amount);
}

/** @param {Map<number, number>} sums @returns {[key: number, sum: number][]} */
const largestFirst = (sums) => [...sums].sort((a, b) => b[1] - a[1] || a[0] - b[0]);

/**
 * A sample stands for the time just before it, which may reach into earlier bars.
 * @param {Profile} profile @param {{threads: boolean[], spanBit: number}} choice @param {?FunctionSet} matches
 * @param {TimeScale} scale @returns {(LaneBar | undefined)[][]} by the number of the lane, which counts from 1
 */
function fillLanes(profile, {threads, spanBit}, matches, scale) {
  const {samples, nodeField, frames} = profile;
  const isMatched = matches && profile.under(matches);
  const step = scale.timePerPixel * LANE_BAR_WIDTH;
  const count = (scale.to - scale.from) / step;
  /** @type {(LaneBar | undefined)[][]} */
  const lanes = [];
  for (let at = 0; at < samples.length; at += SAMPLE_FIELDS) {
    if (!samples[at + LANE]) continue;
    const node = samples[at + nodeField];
    const end = (samples[at + TIME] - scale.from) / step;
    const start = end - samples[at + WEIGHT] / 1000 / step;
    const isChosen = threads[samples[at + THREAD]] && (samples[at + SPANS] & spanBit) === spanBit;
    const bars = lanes[samples[at + LANE]] ??= [];
    for (let index = Math.max(0, Math.floor(start)); index < Math.min(end, count); index++) {
      const bar = bars[index] ??= {chosen: 0, others: 0, matched: 0, activities: ACTIVITIES.map(() => 0), threads: new Map(), functions: new Map()};
      const share = Math.min(end, index + 1) - Math.max(start, index);
      bar[isChosen ? "chosen" : "others"] += share;
      if (!isChosen) continue;
      bar.matched += isMatched?.[node] ? share : 0;
      bar.activities[samples[at + ACTIVITY]] += share;
      addTo(bar.threads, samples[at + THREAD], share);
      addTo(bar.functions, frames[node], share);
    }
  }
  return lanes;
}

/**
 * Joins neighbouring bars that have the same key.
 * @template Key
 * @param {(LaneBar | undefined)[]} bars @param {(bar: LaneBar) => Key} keyOf @returns {{key: Key, first: number, end: number}[]}
 */
function runsOf(bars, keyOf) {
  /** @type {{key: Key, first: number, end: number}[]} */
  const runs = [];
  bars.forEach((bar, index) => {
    if (!bar?.chosen) return;
    const key = keyOf(bar), last = runs.at(-1);
    if (last?.end === index && last.key === key) last.end++;
    else runs.push({key, first: index, end: index + 1});
  });
  return runs;
}
