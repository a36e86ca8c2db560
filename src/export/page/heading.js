// The top of the page: what was recorded, the findings, and the figures of the chosen samples.

const MOST_ENDINGS_IN_HEADING = 3;

/** @param {number} count @param {string} noun @returns {string} */
const counted = (count, noun) => `${spell(count, "events")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {PageData} data @param {Change} change */
function showFindings({findings}, change) {
  element("findings").hidden = findings.length === 0;
  element("findings-title").textContent = counted(findings.length, "finding");
  element("findings-title").addEventListener("click", (event) => {
    event.preventDefault();
    change({findings: element("findings").hasAttribute("open") ? "closed" : "open"});
  });
  element("findings-list").replaceChildren(...findings.map(({id, problem, remedy}) =>
    wrap("li", "", create("code", id), " ", create("b", problem), " ", printable(remedy))));
}

/**
 * Counters are summed. Sizes are each process's last, and add up among those that ran at the same time.
 * @param {Figures[]} figures @param {number} from @param {number} to @returns {?Figures}
 */
function sumFigures(figures, from, to) {
  const rows = figures.filter(([time]) => time >= from && time < to).sort((a, b) => a[0] - b[0]);
  const latest = new Map(rows.map((row) => [row[1], row]));
  const earliest = new Map(rows.toReversed().map((row) => [row[1], row]));
  const sum = (/** @type {number} */ field) => rows.reduce((total, row) => total + row[field], 0);
  const size = (/** @type {number} */ field) => {
    let running = 0, most = 0;
    for (const row of rows) {
      const last = latest.get(row[1]) ?? row;
      if (row === earliest.get(row[1])) running += last[field];
      most = Math.max(most, running);
      if (row === last) running -= last[field];
    }
    return most;
  };
  return rows.length === 0 ? null : [to, 0, sum(2), sum(3), size(4), size(5), size(6)];
}

/**
 * The runtime measures live data only at major collections, so a later census can find more than
 * its peak. As in the report, that peak is left out if there are censuses.
 * @param {PageData} data @param {?Figures} [figures] @param {number} [productivity] @returns {string}
 */
function spellFigures({events}, figures, productivity) {
  if (!figures) return "";
  const [, , allocated, collections, , peakHeap, peakLive] = figures;
  return [`allocated ${spell(allocated, "bytes")}`, counted(collections, "collection"),
    ...productivity === undefined ? [] : [`productivity ${productivity.toFixed(1)}%`],
    ...peakHeap ? [`peak heap ${spell(peakHeap, "bytes")}`] : [],
    ...peakLive && !events.some(({hasRetainers, history}) => hasRetainers && history) ? [`peak live ${spell(peakLive, "bytes")}`] : []].join(", ");
}

/** @param {Profile} profile @param {Chosen} chosen @param {Activities} activities @param {string[]} notices */
function showActivitiesAndNotices(profile, chosen, activities, notices) {
  const hasActivities = !profile.sides && !profile.seesOnlyHaskell && !profile.lacksActivities;
  element("split").replaceChildren(...hasActivities ? activities.legend(chosen.activities, chosen.total) : []);
  element("notices").replaceChildren(...notices.map((notice) => create("li", notice)));
}

/** The abnormal ones come first. @param {PageData} data */
function showEndings({endings}) {
  const rest = endings.length - MOST_ENDINGS_IN_HEADING;
  element("endings").replaceChildren(...endings.slice(0, MOST_ENDINGS_IN_HEADING).map(({text, isAbnormal}) =>
    wrap("li", isAbnormal ? "grew" : "faint", printable(text))),
  ...rest > 0 ? [wrap("li", "faint", `The Report view has ${spell(rest, "events")} more.`)] : []);
}

/** @param {Profile} profile @param {Chosen} chosen @param {number} from @param {number} to @returns {string} */
function describeSamples(profile, chosen, from, to) {
  const length = from <= profile.start && to >= profile.end ? profile.length : Math.max(to - from, 0) * 1000;
  return `${counted(chosen.count, "sample")} of ${profile.name} over ${spell(length, "nanoseconds")}: ` +
    `${profile.isLowerBound ? "at least " : ""}${spell(chosen.total, profile.unit)}${profile.lost ? `; ${spell(profile.lost, "events")} lost in all` : ""}`;
}

/** @param {Profile} profile @param {Chosen} chosen @param {Moment} moment @param {number} count of moments @returns {string} */
function describeCensus(profile, chosen, {time}, count) {
  const moment = spellRoughMoment(time, profile.end);
  return `${profile.isLowerBound ? "at least " : ""}${spell(chosen.total, profile.unit)} ${profile.noun}${count > 1 ? ` at ${moment}; click the chart for another moment` : ""}`;
}

/** Where the rest of the process's memory is. @param {Moment} moment @returns {string} */
function spellMemory({censuses}) {
  const sumOf = (/** @type {string} */ name) => censuses.reduce((sum, {figures}) => sum + (figures[name] ?? 0), 0);
  const parts = Object.entries({resident: "resident_bytes", nursery: "nursery_bytes", garbage: "garbage_bytes",
    "unused in pinned blocks": "pinned_waste_bytes", free: "free_bytes", "outside the heap": "foreign_bytes", files: "file_bytes"});
  const pause = sumOf("pause_nanoseconds");
  return [...parts.flatMap(([title, name]) => sumOf(name) ? [`${title} ${spell(sumOf(name), "bytes")}`] : []),
    ...pause ? [`paused for ${spell(pause, "nanoseconds")}`] : []].join(", ");
}
