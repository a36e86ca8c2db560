// The table of spans, and the choice of the samples that lie in some of them.

/** @param {SpanRow[]} spans @param {State} state @returns {number} the bit that chosen samples have, or 0 for all */
function chosenSpanBit(spans, state) {
  const span = spans.find(({name}) => name === state.span);
  return (state.slowest ? span?.slowBit : span?.bit) ?? 0;
}

/** @param {SpanRow} span @returns {HTMLElement} */
function spanPartsCell({parts, total, unfinished}) {
  const colourOf = (/** @type {string} */ name) =>
    ACTIVITY_COLOURS[ACTIVITIES.indexOf({running: "Haskell", collecting: "GC", runnable: "runtime"}[name] ?? "waiting")];
  return wrap("td", "parts",
    wrap("div", "bar", ...Object.entries(parts).map(([name, time]) =>
      create("span", "", {"width": percent(time, total), "background": colourOf(name)}))),
    printable([...Object.entries(parts).filter(([, time]) => time >= total / 200).map(([name, time]) => `${name} ${percent(time, total)}`),
      ...unfinished ? [`${spell(unfinished, "events")} more never finished`] : []].join(", ")));
}

/** @param {SpanRow[]} spans @param {Change} change */
function showSpans(spans, change) {
  const rows = spans.map((span) => {
    const cells = [nameCell(span.name), textCell(spell(span.count, "events")),
      ...[span.p50, span.p99, span.max, span.total].map((time) => textCell(time === null ? "-" : spell(time, "nanoseconds"))), spanPartsCell(span)];
    return span.bit ? choosableRow(cells, span.name, () => change({view: "flame", span: span.name, slowest: ""})) :
      wrap("tr", "", ...cells);
  });
  element("spans").replaceChildren(tableOf([["span", ""], ["count", "number"], ["p50", "number"], ["p99", "number"],
    ["max", "number"], ["total", "number"], [spans.some(({parts}) => Object.keys(parts).length) ? "of which" : "", "parts"]], rows));
}
