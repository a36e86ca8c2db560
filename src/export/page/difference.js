// How the page of a difference shows a change, and tells it from noise.

/** As noise_of_sampling. @param {PageData} data @param {number} before @param {number} after @returns {boolean} */
function mayBeNoise({unitNoise = [0, 0]}, before, after) {
  return after !== before && Math.abs(after - before) < Math.hypot(unitNoise[0] * Math.sqrt(before), unitNoise[1] * Math.sqrt(after));
}

/** @param {Profile} profile @param {number} before @param {number} after @returns {HTMLElement} */
function differenceCell(profile, before, after) {
  if (!mayBeNoise(profile, before, after)) return changeCell(before, after, profile.unit);
  return Object.assign(textCell(`(${spellChange(before, after, profile.unit)})`, "number faint"), {title: "This may be noise."});
}

/** @param {Profile} profile @param {Chosen} before @param {Chosen} after @returns {string} */
function describeDifference({name, unit}, before, after) {
  const share = before.total ? `, ${after.total > before.total ? "+" : ""}${percent(after.total - before.total, before.total)}` : "";
  return `${name} went from ${spell(before.total, unit)} to ${spell(after.total, unit)}: ` +
    `${spellChange(before.total, after.total, unit)}${share}`;
}

/** Red for growth and blue for a fall, the stronger the greater. @param {number} before @param {number} after @returns {string} */
function colourOfChange(before, after) {
  const change = (after - before) / Math.max(before, after, 1);
  const strength = Math.abs(change);
  return `hsl(${change > 0 ? 5 : 215} ${Math.min(80, 300 * strength)}% ${isDark() ? 24 + 16 * strength : 88 - 20 * strength}%)`;
}

/** @param {PageData} data @param {number} before @param {number} after @returns {string} */
function colourOfDifference(data, before, after) {
  return colourOfChange(before, mayBeNoise(data, before, after) ? before : after);
}

/** @returns {HTMLElement[]} */
function legendOfChange() {
  return Object.entries({"grew": [0, 1], "the same, or within the noise": [1, 1], "shrank": [1, 0]})
    .map(([name, [before, after]]) => create("li", name, {"--swatch": colourOfChange(before, after)}));
}
