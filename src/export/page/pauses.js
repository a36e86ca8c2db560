// The figures of the collector's pauses in a range, and the way to the longest.

/** @param {PauseFigures} figures @returns {string} */
function spellPauses(figures) {
  const [total, p50, p99, max] = [figures.total, figures.p50, figures.p99, figures.max].map((time) => spell(time, "nanoseconds"));
  return `${counted(figures.count, "pause")} took ${total}: p50 ${p50}, p99 ${p99}, max ${max}.`;
}

/** As length_tally_finish. @param {Pause[]} pauses longest first @returns {PauseFigures} */
function sumPauses(pauses) {
  /** @param {number} share @returns {number} */
  const percentile = (share) => pauses[pauses.length - Math.ceil(share * pauses.length / 100)][1];
  return {count: pauses.length, total: pauses.reduce((sum, [, length]) => sum + length, 0),
    p50: percentile(50), p99: percentile(99), max: pauses[0][1]};
}

/** @param {CapabilityData} timeline @param {Pause[]} inRange @param {boolean} isWhole @returns {string} */
function describePauses({pauseFigures, hasEveryPause}, inRange, isWhole) {
  if (!pauseFigures) return "";
  if (isWhole) return `In all, ${spellPauses(pauseFigures)}`;
  if (!hasEveryPause) return "The page lacks some pauses, so it has no figures for a range; report --from and --to give them.";
  return inRange.length === 0 ? "No pause began in this range." : `In this range, ${spellPauses(sumPauses(inRange))}`;
}

/** @param {PageData} data @param {CapabilityData} timeline @param {number} from @param {number} to @param {Change} change */
function showPauses(data, timeline, from, to, change) {
  const inRange = timeline.pauses.filter(([time]) => time >= from && time < to);
  element("pause-figures").textContent = describePauses(timeline, inRange, from <= data.start && to >= data.end);
  element("longest-pause").hidden = inRange.length === 0;
  if (inRange.length === 0) return;
  const [time, length] = inRange[0];
  // Lanes are made of samples, which may be 10 ms apart, so less than this would show none.
  const margin = Math.max(length / 1000, 20000);
  element("longest-pause").textContent = `Go to the longest, ${spell(length, "nanoseconds")} at ${spellRoughMoment(time, data.end)}`;
  element("longest-pause").onclick = () => change(rangeState(data, time - margin, time + length / 1000 + margin));
}
