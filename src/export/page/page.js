// Joins the parts of the page, and answers its controls.

const VIEWS = ["flame", "inverted", "table", "census", "spans", "capabilities"];
// Up to this width, page.css lays the panel over the table.
const WIDEST_NARROW_WINDOW = 900;

const data = JSON.parse(element("profile").textContent);
const address = new Address(updateSoon);
const change = (changes, gesture) => address.change(changes, gesture);
const profiles = new Map();
const palettes = new Map();
let profile, palette, selection, chosen, totals, view, selectionKey;
let isUpdateDue = false;
const search = new Search(data.functions, updateSoon);
const pickers = new Pickers(data, change);
const flame = new FlameGraph(change);
const timeline = new Timeline(chooseRange);
const table = new FunctionTable(change);
const heap = new HeapView(data, change);
const capabilities = data.capabilities && new CapabilityView(data, data.capabilities);

/** @param {State} state @returns {Moment | undefined} the census, if the event is a snapshot */
function select(state) {
  const event = data.events.find(({name}) => name === state.event) ?? data.events[data.event];
  const isRaw = Boolean(state.raw) && event.trees[1].length > 2;
  const key = `${event.name} ${isRaw}`;
  if (!profiles.has(key)) profiles.set(key, new Profile(data, event, isRaw));
  profile = profiles.get(key);
  const everything = {from: data.start, to: Infinity, threads: profile.threads.map(() => true), spanBit: 0};
  if (!palettes.has(key)) palettes.set(key, new Palette(new Totals(profile, profile.select(everything)).rows("function")));

  const threads = chosenThreads(profile.threads, state.thread);
  const moment = event.history ? heap.select(profile, state.at, profile.threads.filter((_, index) => threads[index])) : undefined;
  if (data.sides) selection = {...everything, from: 1};
  else if (moment) selection = {...everything, threads, censusTimes: profile.threads.map((name) =>
    moment.censuses.find(({process}) => process === name)?.time)};
  else selection = {from: Math.max(timeOf(state.from, 0), data.start), to: timeOf(state.to, Infinity), threads,
    spanBit: chosenSpanBit(data.spans, state)};
  if (selectionKey !== (selectionKey = key + JSON.stringify(selection))) {
    chosen = profile.select(selection);
    totals = new Totals(profile, chosen, data.sides && profile.select({...everything, to: 1}));
  }
  palette = palettes.get(key);
  palette.byPackage = state.colour !== "kind";
  return moment;
}

/** @param {Moment | undefined} moment */
function showSummary(moment) {
  const {from, to, threads, spanBit} = selection;
  element("summary").textContent = printable(data.sides ? describeDifference(profile, totals.before, chosen) :
    moment ? describeCensus(profile, chosen, moment, heap.moments.length) :
      describeSamples(profile, chosen, from, Math.min(to, data.end)));
  showActivitiesAndNotices(profile, chosen, [...data.notices, ...profile.notices,
    ...moment?.censuses.flatMap(({doubt}) => doubt === null ? [] : [`This census may be short: ${doubt}`]) ?? []]);
  // The runtime counts for a whole process.
  element("figures").textContent = moment ? spellMemory(moment) : spanBit || !threads.every(Boolean) ? "" :
    chosen.isWhole ? spellFigures(data, data.runtime, data.productivity) : spellFigures(data, sumFigures(data.figures, from, to));
}

/** @param {State} state @param {Moment | undefined} moment */
function showControls(state, moment) {
  const isMissing = {census: !moment, spans: data.spans.length === 0, capabilities: !capabilities || Boolean(moment)};
  view = VIEWS.includes(state.view) && !isMissing[state.view] ? state.view : "flame";
  for (const name of VIEWS) Object.assign(element(`show-${name}`), {ariaPressed: name === view, hidden: isMissing[name]});
  for (const choice of element("events").children) choice.ariaPressed = choice.value === profile.name;
  element("show-flame").textContent = moment && profile.hasRetainers ? "Retainers" : "Flame graph";
  for (const id of ["flame-height", "table", "census", "spans", "capabilities"])
    element(id).hidden = id !== (isGraph() ? "flame-height" : view);
  element("grouping-control").hidden = view !== "table";
  element("colouring-control").hidden = !isGraph() || Boolean(data.sides);
  element("side-control").hidden = !isGraph() || !data.sides;
  element("raw-control").hidden = (moment && profile.hasRetainers) || profile.trees[1].length <= 2 || !(isGraph() || view === "table");
  element("search").hidden = view === "spans" || view === "capabilities";
  element("copy").hidden = element("legend").hidden = !isGraph();
  element("focus").hidden = !isGraph() || !state.focus;
  element("focus").textContent = printable(`From ${state.focus === "matches" ? "the matches" : state.focus.replace(/^\w+:/, "")} ✕`);
  element("raw").checked = Boolean(state.raw);
  for (const [id, value] of Object.entries({search: state.search, grouping: state.by, colouring: state.colour, side: state.side}))
    showValue(id, value);
  element("findings").open = state.findings !== "closed";
  element("time").hidden = Boolean(data.sides);
  element("timeline").hidden = Boolean(moment);
  element("heap-chart").hidden = element("panel").hidden = true;
  pickers.show(profile, state, Boolean(moment));
}

const isGraph = () => view === "flame" || view === "inverted";

/** @param {State} state @param {?Set<number>} matches */
function showGraph(state, matches) {
  const [, by, name] = /^(function|owner|module|package):(.*)$/s.exec(state.focus) ?? [];
  const sides = data.sides && state.side === "before" ? [totals.before, chosen] : [chosen, totals.before];
  flame.sidesOf = data.sides && ((box) => sides[0] === chosen ? [box.other, box.total] : [box.total, box.other]);
  flame.matches = matches;
  const focus = by ? functionsOfRow(data.functions, by, name) : state.focus === "matches" ? matches : null;
  flame.show(new Tree(profile, sides[0], view === "inverted", focus, sides[1]),
    palette, view === "inverted" ? state.izoom : state.zoom);
}

/** Why there is nothing to see, if that is so. @param {?Set<number>} matches @returns {string} */
function explainEmptiness(matches) {
  if (view === "spans") return "";
  if (selection.from >= selection.to) return "From is not earlier than To, so the range is empty; change one of them, or press Reset.";
  if (view === "capabilities") return "";
  if (!selection.threads.some(Boolean) && address.state.thread) return "No thread of this event has that name; choose another, or press Reset.";
  if (chosen.total === 0 && !data.sides) return chosen.isWhole ?
    "This event has no samples." : "No samples are in this selection; widen it, or press Reset.";
  return view === "table" && matches && totals.rows("function").every((row) => !matches.has(row.functions[0])) ?
    "Nothing matches the search." : "";
}

function update() {
  isUpdateDue = false;
  const {state} = address;
  const wantsDark = state.theme ? state.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  document.documentElement.classList.toggle("dark", wantsDark);
  const moment = select(state);
  const shownView = view;
  showControls(state, moment);
  showSummary(moment);
  const {matches, note} = search.find(state.search);
  element("matches").textContent = element("search").hidden ? "" :
    printable([matches && `${percent(profile.weightUnder(chosen, matches), chosen.total)} matched`, note].filter(Boolean).join(": "));
  element("join").hidden = !isGraph() || !matches?.size || state.focus === "matches";
  element("legend").replaceChildren(...data.sides ? legendOfChange() : palette.legend());
  element("empty").textContent = explainEmptiness(matches);
  if (view !== shownView) element("main").scrollTop = flame.path = 0;
  if (!isGraph()) element("details").textContent = {spans:
    "These figures are of the whole page. Choose a span to profile only the threads that are in it.",
    census: `Choose a row to see ${heap.detail}.`, capabilities: "Drag on the timeline above to look closer."}[view];
  if (moment) heap.paint();
  else if (!data.sides) timeline.show(profile, selection);
  if (view === "table") table.show(totals, palette, matches, state);
  else if (view === "census") heap.showCensus(state.search);
  else if (view === "capabilities") capabilities.show(selection.from, Math.max(selection.from, Math.min(selection.to, data.end)));
  else if (isGraph()) showGraph(state, matches);
}

// Once a frame at most, however fast the pointer moves.
function updateSoon() {
  if (!isUpdateDue) requestAnimationFrame(() => isUpdateDue && update());
  isUpdateDue = true;
}

/** @param {number} from @param {number} to @param {string} gesture */
function chooseRange(from, to, gesture) {
  if (gesture === "drag") address.preview(rangeState(data, from, to));
  else change(rangeState(data, from, to), gesture);
}

/** @param {string} name */
function chooseView(name) {
  if (element(`show-${name}`).hidden) return;
  change({view: name});
  update();
  element(isGraph() ? "flame" : "main").focus({preventScroll: true});
}

/** A snapshot event has processes where the other events have threads. @param {string} event */
function chooseEvent(event) {
  change(data.events.find(({name}) => name === event).isSnapshot === profile.isSnapshot ? {event} : {event, thread: ""});
}

function reset() {
  const {event, view, theme, findings} = address.state;
  change({...DEFAULT_STATE, event, view, theme, findings});
}

function toggleTheme() {
  change({theme: isDark() ? "light" : "dark"});
}

function copyName() {
  const name = isGraph() ? flame.frameOf(flame.current).name :
    document.activeElement.closest("tr")?.dataset.name ?? (view === "table" && table.current?.name);
  if (name) copyText(name);
}

/** Wherever the focus is, the keys that it has no use for go to the view. @param {KeyboardEvent} event */
function pressInView(event) {
  if (event.key === "Enter" && event.target.matches("button, summary")) return;
  if (isGraph()) return flame.press(event);
  if (event.key === "Escape") return change(address.state.row ? {row: ""} : {search: ""});
  const row = moveAmongRows(event, element(view));
  if (row && element("table").contains(row) && innerWidth > WIDEST_NARROW_WINDOW) change({row: row.dataset.name}, "row");
}

/** @param {KeyboardEvent} event */
function pressShortcut(event) {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (isUpdateDue) update();
  if (event.target.matches("input:not([type=checkbox]), select")) {
    if (event.key === "Escape" || (event.key === "Enter" && event.target.type === "search")) chooseView(view);
    return;
  }
  const action = {
    "/": () => element("search").focus(),
    f: () => chooseView("flame"),
    i: () => chooseView("inverted"),
    t: () => chooseView("table"),
    h: () => chooseView("census"),
    s: () => chooseView("spans"),
    l: () => chooseView("capabilities"),
    e: () => chooseEvent(data.events[(data.events.findIndex(({name}) => name === profile.name) + 1) % data.events.length].name),
    b: () => change({view: "table", by: GROUPINGS[(GROUPINGS.indexOf(address.state.by) + 1) % GROUPINGS.length]}),
    c: copyName,
    d: toggleTheme,
    0: reset,
  }[event.key];
  if (!action) return pressInView(event);
  event.preventDefault();
  action();
}

function listen() {
  for (const name of VIEWS) element(`show-${name}`).addEventListener("click", () => {
    chooseView(name);
    // In a narrow window the whole page scrolls, and the view starts below its foot.
    element("views").scrollIntoView();
  });
  for (const [id, key] of [["grouping", "by"], ["colouring", "colour"], ["side", "side"]])
    element(id).addEventListener("change", ({target}) => change({[key]: target.value}));
  element("raw").addEventListener("change", ({target}) => change({raw: target.checked ? "1" : ""}));
  element("search").addEventListener("input", ({target}) => change({search: target.value}, "search"));
  element("focus").addEventListener("click", () => change({focus: "", zoom: "", izoom: ""}));
  element("join").addEventListener("click", () => change({focus: "matches", zoom: "", izoom: ""}));
  element("copy").addEventListener("click", copyName);
  element("reset").addEventListener("click", reset);
  element("theme").addEventListener("click", toggleTheme);
  addEventListener("resize", updateSoon);
  addEventListener("keydown", pressShortcut);
}

const title = printable(data.sides ? `${data.sides[0]} → ${data.sides[1]}` : data.target);
element("target").textContent = element("target").title = title;
element("date").textContent = data.date ?? "";
document.title = `${title} - ghc-spy`;
element("events").hidden = data.events.length < 2;
element("events").append(...data.events.map(({name}) => Object.assign(button(name, () => chooseEvent(name)), {value: name})));
showFindings(data, change);
showSpans(data.spans, change);
listen();
update();
