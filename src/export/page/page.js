// Joins the parts of the page, and answers its controls.

// Up to this width, page.css lays the panel over the table.
const WIDEST_NARROW_WINDOW = 900;

const data = JSON.parse(element("profile").textContent);
const address = new Address(data, updateSoon);
const change = (changes, gesture) => address.change(changes, gesture);
const profiles = new Map();
const palettes = new Map();
let profile, palette, selection, chosen, totals, view, selectionKey, shownRow;
let isUpdateDue = false;
const activities = new Activities(data);
const sight = new Sight(address);
const report = new ReportView(change);
const search = new Search(data.functions, updateSoon);
const pickers = new Pickers(data, change);
const flame = new FlameGraph(change);
const timeline = new Timeline(chooseRange);
const table = new FunctionTable(change);
const heap = new HeapView(data, change, updateSoon);
const capabilities = data.capabilities && new CapabilityView(data, data.capabilities, activities, change);

/** @param {Profile} own @returns {Selection} */
const allOf = (own) => ({from: data.start, to: Infinity, threads: own.threads.map(() => true), spanBit: 0});

/** @param {EventData} event @param {State} state @returns {{key: string, profile: Profile, palette: Palette}} */
function openEvent(event, state) {
  const isRaw = Boolean(state.raw) && event.trees[1].length > 2;
  const key = `${event.name} ${isRaw}`;
  if (!profiles.has(key)) profiles.set(key, new Profile(data, event, isRaw, activities));
  const own = profiles.get(key);
  if (!palettes.has(key)) palettes.set(key, new Palette(new Totals(own, own.select(allOf(own))).rows("function"), activities));
  return {key, profile: own, palette: Object.assign(palettes.get(key), {byPackage: state.colour !== "kind"})};
}

/** @param {State} state @returns {Moment | undefined} the census, if the event is a snapshot */
function select(state) {
  const event = data.events.find(({name}) => name === state.event) ?? data.events[data.event];
  let key;
  ({key, profile, palette} = openEvent(event, state));
  const everything = allOf(profile);
  const threads = chosenThreads(profile, state.thread);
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
  return moment;
}

/** @param {State} state @param {Moment | undefined} moment */
function showSummary(state, moment) {
  const {from, to, threads, spanBit} = selection;
  element("summary").textContent = printable(data.sides ? describeDifference(profile, totals.before, chosen) :
    moment ? describeCensus(profile, chosen, moment, heap.moments.length) :
      describeSamples(profile, chosen, from, Math.min(to, data.end)));
  showActivitiesAndNotices(profile, chosen, activities, [...data.notices, ...profile.notices, ...moment ? heap.notices() : [],
    ...moment && (state.from || state.to || state.span) ? ["The chosen range or span does not apply to a census."] : []]);
  showChosenSpan(profile, state, activities);
  element("link-faults").replaceChildren(...address.faults.map((fault) => create("li", fault)));
  // The runtime counts for a whole process.
  element("figures").textContent = moment ? spellMemory(moment) : spanBit || !threads.every(Boolean) ? "" :
    chosen.isWhole ? spellFigures(data, data.runtime, data.productivity) : spellFigures(data, sumFigures(data.figures, from, to));
}

/** @param {State} state @param {Moment | undefined} moment */
function showControls(state, moment) {
  const views = viewsOf(data, profile).filter((name) => moment || name !== "census");
  view = views.includes(state.view) ? state.view : "flame";
  for (const name of VIEWS) Object.assign(element(`show-${name}`), {ariaPressed: name === view, hidden: !views.includes(name)});
  for (const choice of element("events").children) choice.ariaPressed = choice.value === profile.name;
  element("show-flame").textContent = moment && profile.hasRetainers ? "Retainers" : "Flame graph";
  for (const id of ["flame-height", "table", "census", "spans", "report", "capabilities"])
    element(id).hidden = id !== (isGraph() ? "flame-height" : view);
  sight.view = element(isGraph() ? "flame-height" : view);
  element("grouping-control").hidden = view !== "table";
  element("colouring-control").hidden = !isGraph() || Boolean(data.sides);
  element("side-control").hidden = !isGraph() || !data.sides;
  element("raw-control").hidden = (moment && profile.hasRetainers) || profile.trees[1].length <= 2 || !(isGraph() || view === "table");
  element("search").hidden = view === "spans" || view === "report";
  element("copy").hidden = element("legend").hidden = !isGraph();
  element("focus").hidden = !isGraph() || !state.focus;
  const lead = !state.focus.startsWith("leaf:") ? "From" : profile.hasRetainers ? "Holders of" : "Stacks of";
  element("focus").textContent = printable(`${lead} ${state.focus === "matches" ? "the matches" : state.focus.replace(/^\w+:/, "")} ✕`);
  element("raw").checked = Boolean(state.raw);
  for (const [id, value] of Object.entries({search: state.search, grouping: state.by, colouring: state.colour, side: state.side}))
    showValue(id, value);
  element("findings").open = state.findings !== "closed";
  element("time").hidden = Boolean(data.sides);
  element("timeline").hidden = Boolean(moment);
  element("heap-chart").hidden = !moment || heap.moments.length < 2;
  if (view !== "table") element("panel").hidden = true;
  pickers.show(profile, state, Boolean(profile.history));
}

const isGraph = () => view === "flame" || view === "inverted";

/** @param {State} state @param {?Set<number>} matches */
function showGraph(state, matches) {
  const [, by, name] = FOCUS_PATTERN.exec(state.focus) ?? [];
  const named = by && functionsOfRow(data.functions, by === "leaf" ? "function" : by, name);
  const showsBefore = data.sides && state.side === "before";
  const sides = (showsBefore ? [totals.before, chosen] : [chosen, totals.before])
    .map((side) => side && by === "leaf" ? profile.endingIn(side, named) : side);
  flame.sidesOf = data.sides && ((box) => showsBefore ? [box.total, box.other] : [box.other, box.total]);
  Object.assign(flame, {matches, hasFocus: Boolean(state.focus)});
  const tree = new Tree(profile, sides[0], view === "inverted", state.focus === "matches" ? matches : by !== "leaf" && named || null, sides[1]);
  element("empty").textContent ||= printable(by === "leaf" && profile.history && heap.explainShortfall(name, tree.root.total) ||
    (tree.root.total > 0 ? "" : tree.root.other > 0 ? "This code is only on the other side; change Widths from to see it." :
      state.focus && "No chosen stack has that; press Esc to see all."));
  flame.show(tree, palette, view === "inverted" ? state.izoom : state.zoom, state.box);
}

/** The lanes are of one event, whichever is chosen. @param {State} state @param {?Set<number>} matches */
function showLanes(state, matches) {
  const lanes = openEvent(data.events[data.capabilities.event] ?? data.events[data.event], state);
  capabilities.show(lanes.profile, {...selection, threads: chosenThreads(lanes.profile, state.thread)}, matches, lanes.palette);
}

/** @param {Set<number>} matches of functions, or in a census of bands @returns {string} */
function describeMatches(matches) {
  if (view === "census") return `${percent(heap.sizeOf(matches), heap.moments[heap.index].total)} matched`;
  const share = (side) => percent(profile.weightUnder(side, matches), side.total);
  return data.sides ? `${share(totals.before)} matched before, ${share(chosen)} after` : `${share(chosen)} matched`;
}

/** Scrolls to where a link says, or else to a row that has just been chosen. @param {State} state */
function showInSight(state) {
  const line = view === "table" && state.row === table.current?.name && table.line;
  if (address.hasArrived && isGraph()) sight.restore(flame.current.depth, () => flame.moveTo(flame.current));
  else if (address.hasArrived) sight.restore(line ? line.sectionRowIndex : -1, () => sight.reveal(line));
  else if (line && state.row !== shownRow) sight.reveal(line);
  shownRow = line && state.row;
  // A regular expression is answered later, and may yet move the outline or change the rows.
  if (!(view === "census" ? heap.search : search).worker) address.hasArrived = false;
  sight.record();
}

/** Why there is nothing to see, if that is so. @param {?Set<number>} matches @returns {string} */
function explainEmptiness(matches) {
  if (view === "spans" || view === "report") return "";
  if (selection.from >= selection.to) return "From is not earlier than To, so the range is empty; change one of them, or press Reset.";
  if (!selection.threads.some(Boolean) && address.state.thread) return "No thread of this event has that name; choose another, or press Reset.";
  if (view === "capabilities") return "";
  if (view === "census" && matches && heap.sizeOf(matches) === 0) return "Nothing in this census matches the search.";
  if (chosen.total === 0 && !data.sides) return chosen.isWhole && !profile.history ?
    "This event has no samples." : "No samples are in this selection; widen it, or press Reset.";
  return view === "table" && matches && totals.rows("function").every((row) => !matches.has(row.functions[0])) ?
    "Nothing matches the search." : "";
}

function update() {
  isUpdateDue = false;
  const {state} = address;
  const focused = document.activeElement;
  const wantsDark = state.theme ? state.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  document.documentElement.classList.toggle("dark", wantsDark);
  const moment = select(state);
  const shownView = view;
  showControls(state, moment);
  showSummary(state, moment);
  const {matches, note} = (view === "census" ? heap.search : search).find(state.search);
  element("matches").textContent = element("search").hidden ? "" :
    printable([matches && describeMatches(matches), note].filter(Boolean).join(": "));
  element("join").hidden = !isGraph() || !matches?.size || state.focus === "matches";
  element("legend").replaceChildren(...data.sides ? legendOfChange() : palette.legend());
  element("empty").textContent = explainEmptiness(matches);
  if (view !== shownView || address.hasArrived) element("main").scrollTop = flame.path = 0;
  if (view !== shownView) element("tooltip").hidden = true;
  if (!isGraph()) element("details").textContent = {spans:
    "These figures are of the whole page. Choose a row to profile only the threads that are in it.",
    report: "These figures are of the whole page. Choose an underlined row to see its stacks.",
    census: `Choose a row to see ${heap.detail}.`,
    capabilities: "Drag on the timeline above to look closer. Click a thread to choose it, or a function to see its row."}[view];
  if (moment) heap.paint();
  else if (!data.sides) timeline.show(profile, selection);
  if (view === "table") table.show(totals, palette, matches, state);
  else if (view === "census") heap.showCensus(matches);
  else if (view === "report") report.show(profile);
  else if (view === "capabilities") showLanes(state, matches);
  else if (isGraph()) showGraph(state, matches);
  showInSight(state);
  sight.keepFocus(focused, element(isGraph() ? "flame" : "main"));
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
  const next = data.events.find(({name}) => name === event);
  change({event, ...next.isSnapshot === profile.isSnapshot ? {} : {thread: ""}, ...viewsOf(data, next).includes(view) ? {} : {view: "flame"}});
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
    if (event.key === "Escape" && event.target.type === "search") {
      // Some browsers empty the box by themselves, and tell nobody once it has lost the focus.
      event.preventDefault();
      if (event.target.value) change(event.target === element("search") ? {search: ""} : {thread: ""});
    }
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
    r: () => chooseView("report"),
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
showEndings(data);
showSpans(data, activities, change);
listen();
update();
