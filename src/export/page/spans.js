// The tables of spans and of the slowest, and the choice of the samples that lie in some of them.

const MOST_SLOWEST_OF_LABEL = 5;

/** @param {SpanRow[]} spans @param {State} state @returns {number} the bit that chosen samples have, or 0 for all */
function chosenSpanBit(spans, state) {
  const span = spans.find(({name}) => name === state.span);
  return (state.slowest ? span?.slowBit : span?.bit) ?? 0;
}

/** @param {{parts: Record<string, number>, total: number}} span @param {Activities} activities @returns {HTMLElement[]} */
function spanParts({parts, total}, activities) {
  const entries = Object.entries(parts);
  return entries.length === 0 ? [] : [
    wrap("div", "bar", ...entries.map(([name, time]) =>
      create("span", "", {"width": percent(time, total), "background": activities.colourOf(name)}))),
    wrap("ul", "", ...entries.filter(([, time]) => time >= total / 200).map(([name, time]) =>
      create("li", `${name} ${percent(time, total)}`, {"--swatch": activities.colourOf(name)})))];
}

/** Nothing if all were answered with success. @param {SpanRow} span @returns {string} */
function spellOutcomes({statuses, hung_up: hungUp = 0, unfinished}) {
  const counts = {...statuses, "2xx": 0, "hung up": hungUp, [statuses ? "more unfinished" : "more with no STOP"]: unfinished};
  return Object.entries(counts).flatMap(([words, count]) => count ? [`${spell(count, "events")} ${words}`] : []).join(", ");
}

/**
 * Samples of running code miss the time that a span spent waiting, so this gives all of it.
 * @param {Profile} profile @param {State} state @param {Activities} activities
 */
function showChosenSpan({spans, isSnapshot}, state, activities) {
  const label = isSnapshot ? undefined : spans.find(({name}) => name === state.span);
  const span = state.slowest ? label?.slow : label;
  element("chosen-span").hidden = !span?.total;
  if (!span?.total) return;
  const scope = state.from || state.to || state.thread ? "In the whole page, the" : "The";
  element("chosen-span").replaceChildren(create("p",
    `${scope} ${state.slowest ? "slowest " : ""}${counted(span.count, span.statuses ? "request" : "span")} of ${span.name} ` +
    `took ${spell(span.total, "nanoseconds")} in all` +
    (Object.keys(span.parts).length ? ":" : ". To see what that went on, record with -e wall too.")),
  ...spanParts(span, activities));
}

/** Its thread over its time, in the event that also sees it wait. @param {PageData} data @param {SlowSpan} span @returns {Partial<State>} */
function stateOfSlowSpan(data, {name, start, total, thread, pid}) {
  const event = data.events.find(({seesWaiting}) => seesWaiting) ?? data.events.find(({isSnapshot}) => !isSnapshot) ?? data.events[0];
  const pattern = new RegExp(`^(.*\\(pid ${pid || "\\d+"}\\), )?thread ${thread}( "|$)`, "s");
  const names = event.threads.filter((own) => pattern.test(own));
  return {...NOTHING_CHOSEN, ...rangeState(data, start, start + Math.ceil(total / 1000) + 1), event: event.name, view: "flame",
    thread: names.length === 1 ? names[0] : "", span: data.spans.some((label) => label.name === name && label.bit) ? name : ""};
}

/** @param {PageData} data @param {Activities} activities @param {Change} change */
function showSpans(data, activities, change) {
  const {spans, slowest} = data;
  /** @param {?number} time @returns {HTMLElement} */
  const timeCell = (time) => textCell(time === null ? "-" : spell(time, "nanoseconds"));
  /** @type {[string, string]} */
  const partsColumn = [spans.some(({parts}) => Object.keys(parts).length) ? "of which" : "", "parts"];
  const rows = spans.map((span) => {
    const cells = [withNote(nameCell(span.name), spellOutcomes(span)), textCell(spell(span.count, "events")),
      ...[span.p50, span.p99, span.max, span.total].map(timeCell), wrap("td", "parts", ...spanParts(span, activities))];
    return span.bit ? choosableRow(cells, span.name, () => change({view: "flame", span: span.name, slowest: ""})) :
      wrap("tr", "", ...cells);
  });
  // The slowest of one label would otherwise hide those of all the rest.
  const varied = slowest.filter((span, index) =>
    spans.length === 1 || slowest.slice(0, index).filter(({name}) => name === span.name).length < MOST_SLOWEST_OF_LABEL);
  const slowRows = varied.map((span) => choosableRow([withNote(nameCell(span.name), span.outcome === "2xx" ? "" : span.outcome),
    textCell(span.began), timeCell(span.total),
    wrap("td", "parts", ...spanParts(span, activities))], span.name, () => change(stateOfSlowSpan(data, span))));
  const kinds = [...new Set(spans.map(({kind}) => kind))].join(" or ");
  element("spans").replaceChildren(
    Object.assign(tableOf([[kinds, "name"], ["count", "number"], ["p50", "number"], ["p99", "number"], ["max", "number"],
      ["total", "number"], partsColumn], rows), {id: "labels"}),
    Object.assign(tableOf([["the slowest", "name"], ["began", "number"], ["took", "number"], partsColumn], slowRows),
      {id: "slowest", hidden: slowest.length === 0}));
}
