// Adds up the censuses of a snapshot event into moments, and chooses the bands that get a colour.

/** Bands with less than this share of the chart's height could not be seen. */
const THINNEST_BAND = 0.003;
/** A band with this share of the chosen moment takes the colour of a lesser one, if it must. */
const NOTABLE_BAND = 0.03;

/**
 * @typedef {Object} Moment
 * @property {number} time
 * @property {Census[]} censuses the latest of each process that has not ended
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

/** @param {Census[]} censuses in order of time @param {Ending[]} endings @returns {Moment[]} */
function momentsOf(censuses, endings) {
  const ends = new Map(endings.map(({process, time}) => [process, time]));
  /** @type {Map<string, Census>} */
  const latest = new Map();
  return censuses.map((census) => {
    for (const [name, {processId}] of latest) {
      if ((ends.get(processId) ?? Infinity) < census.time) latest.delete(name);
    }
    latest.set(census.process, census);
    /** @type {Moment} */
    const moment = {time: census.time, censuses: [...latest.values()], bytes: new Map(), objects: new Map(), total: 0};
    for (const {bands} of moment.censuses) {
      for (let at = 0; at < bands.length; at += 3) {
        addTo(moment.bytes, bands[at], bands[at + 1]);
        addTo(moment.objects, bands[at], bands[at + 2]);
        moment.total += bands[at + 1];
      }
    }
    return moment;
  }).filter((moment, index, all) => moment.time !== all[index + 1]?.time);
}

/** By the most that each ever had, so that a brief peak has its colours. @param {Moment[]} moments @returns {number[]} */
function bandsByPeak(moments) {
  /** @type {Map<number, number>} */
  const peaks = new Map();
  for (const {bytes} of moments) bytes.forEach((size, band) => peaks.set(band, Math.max(size, peaks.get(band) ?? 0)));
  const height = Math.max(...moments.map(({total}) => total));
  return largestFirst(peaks).filter(([, peak]) => peak >= height * THINNEST_BAND).map(([band]) => band);
}

/**
 * The first `count` of `ranked`, but with every notable band of the moment. The rest keep their
 * places, and with them their colours.
 * @param {number[]} ranked @param {Moment} moment @param {number} count @returns {number[]}
 */
function colouredBands(ranked, {bytes, total}, count) {
  const bands = ranked.slice(0, count);
  const notable = largestFirst(bytes).slice(0, count).filter(([, size]) => size >= total * NOTABLE_BAND).map(([band]) => band);
  for (const band of notable.filter((own) => !bands.includes(own)))
    bands[bands.length < count ? bands.length : bands.findLastIndex((other) => !notable.includes(other))] = band;
  return bands;
}
