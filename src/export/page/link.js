// Reads the page's state from an address that someone may have typed. What cannot be understood
// keeps its default, and gets a sentence that says why.

const VIEWS = ["flame", "inverted", "table", "census", "spans", "report", "capabilities"];
/** @type {Record<string, number>} */
const SECONDS_IN = {"": 1, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600};
const MOST_CHOICES_LISTED = 8;
const FOCUS_PATTERN = /^(function|owner|module|package|leaf):(.*)$/s;

/** What is wrong with a value. */
class LinkFault extends Error {}

/** @typedef {(value: string) => string} Reader gives the value as the state has it, or throws a LinkFault */

/** @param {string[]} choices @param {string} [otherwise] the fault if there are none @returns {Reader} */
function oneOf(choices, otherwise = "") {
  return (value) => {
    if (choices.includes(value)) return value;
    throw new LinkFault(choices.length === 0 ? otherwise : `choose one of ${choices.slice(0, MOST_CHOICES_LISTED).join(", ")}` +
      (choices.length > MOST_CHOICES_LISTED ? " and so on" : ""));
  };
}

/** @param {(value: string) => boolean} isValid @param {string} fault @returns {Reader} */
function checked(isValid, fault) {
  return (value) => {
    if (isValid(value)) return value;
    throw new LinkFault(fault);
  };
}

/** @type {Reader} */
const readFlag = (value) => oneOf(["0", "1"])(value) === "1" ? "1" : "";

/** @param {PageData} data @param {number} earliest @param {number} latest @returns {Reader} */
function timeReader(data, earliest, latest) {
  return (value) => {
    const [, number, unit] = /^([\d.]+(?:e-?\d+)?)([a-z]*)$/.exec(value) ?? [];
    const time = Number(number) * SECONDS_IN[unit] * 1e6;
    if (!Number.isFinite(time)) throw new LinkFault("give a time since the recording began, such as 2.5 or 300ms");
    if (time < earliest || time > latest)
      throw new LinkFault(`this page runs from ${secondsOf(data.start)} s to ${secondsOf(data.end)} s`);
    return secondsOf(time);
  };
}

/** The views that an event has. @param {PageData} data @param {EventData} event @returns {string[]} */
function viewsOf(data, event) {
  /** @type {Record<string, unknown>} */
  const lacks = {census: !event.history, spans: data.spans.length === 0, report: data.sides,
    capabilities: !data.capabilities || event.history};
  return VIEWS.filter((view) => !lacks[view]);
}

/**
 * A key or a view that only a snapshot event has chooses one, as --at does.
 * @param {PageData} data @param {URLSearchParams} given @returns {EventData}
 */
function eventOfLink({events, event}, given) {
  const wantsCensus = (given.get("at") || given.get("view") === "census") && !events[event].history;
  return events.find(({name}) => name === given.get("event")) ?? events.find(({history}) => wantsCensus && history) ?? events[event];
}

/** @param {PageData} data @param {URLSearchParams} given @returns {Record<keyof State, Reader>} */
function linkReaders(data, given) {
  const {events, functions, sides} = data;
  /** @param {string} by @param {string} name @returns {boolean} */
  const hasRow = (by, name) => functions.some((frame) => rowNameOf(frame, /** @type {Grouping} */ (by)) === name);
  const path = checked((value) => value === "all" || value.split(".").every((frame) => /^\d+$/.test(frame) && frame in functions),
    "this file has no such box, so the link may be for another");
  /** @param {Reader} reader @returns {Reader} */
  const unlessDifference = (reader) => sides ? oneOf([], "the page of a difference has no times or threads") : reader;
  const at = timeReader(data, data.start, Math.max(data.end, ...events.map(({history}) => history?.censuses.at(-1)?.time ?? 0)));
  const spans = data.spans.filter(({bit}) => bit).map(({name}) => name);
  return {
    event: oneOf(events.map(({name}) => name)),
    view: oneOf(viewsOf(data, eventOfLink(data, given))),
    from: unlessDifference(timeReader(data, 0, data.end)),
    to: unlessDifference(timeReader(data, data.start, Infinity)),
    at: events.some(({history}) => history) ? (value) => value === "peak" ? value : at(value) : oneOf([], "this page has no censuses"),
    thread: unlessDifference(String),
    span: oneOf(spans, "this page has no spans"),
    slowest: (value) => readFlag(value) && checked(() => spans.includes(given.get("span") ?? ""), "it needs a span")(value),
    search: String,
    by: oneOf(GROUPINGS),
    sort: (value) => oneOf(["self", "total", "name", "package", ...sides ? ["before", "after"] : ["file"]])(value.replace(/^-/, "")) && value,
    row: checked((value) => GROUPINGS.some((by) => hasRow(by, value)), "no function, module or package has that name"),
    focus: (value) => {
      const [, by, name] = FOCUS_PATTERN.exec(value) ?? [];
      if (!by) return checked(() => value === "matches", "give matches, or a kind and a name, such as function:Main.main")(value);
      // A band of a census may be too small to have a frame, which the graph then explains.
      return checked(() => by === "leaf" || hasRow(by, name), `no ${by} has that name`)(value);
    },
    zoom: path,
    izoom: path,
    box: path,
    shown: checked((value) => /^\d+-\d+$/.test(value), "give the first and the last row in sight, such as 20-45"),
    raw: readFlag,
    side: oneOf(sides ? ["before", "after"] : [], "only the page of a difference has sides"),
    colour: oneOf(["package", "kind"]),
    theme: oneOf(["light", "dark"]),
    findings: oneOf(["open", "closed"]),
  };
}

/** @param {PageData} data @param {string} hash without its "#" @returns {{state: State, faults: string[]}} */
function readLink(data, hash) {
  const given = new URLSearchParams(hash);
  const readers = linkReaders(data, given);
  const event = eventOfLink(data, given);
  const state = {...DEFAULT_STATE, event: event === data.events[data.event] ? "" : event.name};
  for (const [name, value] of given) {
    try {
      if (!Object.hasOwn(readers, name)) throw new LinkFault(`there is no such key; the keys are ${Object.keys(readers).join(", ")}`);
      const key = /** @type {keyof State} */ (name);
      if (value) state[key] = readers[key](value);
    } catch (fault) {
      if (!(fault instanceof LinkFault)) throw fault;
      // What other keys mean may depend on this one, so they are read again without it.
      given.delete(name);
      const rest = readLink(data, String(given));
      return {state: rest.state, faults: [`The link's ${name}=${value} is ignored: ${fault.message}.`, ...rest.faults]};
    }
  }
  return {state, faults: []};
}
