// Joins the parts of the page, and answers its controls.

const MOST_MARKERS_LISTED = 1000;
const VIEWS = ["flame", "inverted", "table"];

const profile = new Profile(JSON.parse(element("profile").textContent));
/** @type {Selection} */
const selection = {from: 0, to: profile.duration, thread: -1};
let chosen = profile.select(selection);
let view = "flame";
let isUpdateDue = false;
const palette = new Palette(profile, chosen);
const flame = new FlameGraph(profile, palette);
const timeline = new Timeline(profile, selection, chooseRange);
const table = new FunctionTable(profile, palette, (frame) => {
  element("search").value = `^${frame.name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/[\r\n]/g, "\\s")}$`;
  chooseView("flame");
});

/** A function matches as plain text too, since Haskell's names are full of operators. @returns {?Set<number>} */
function findMatches() {
  const wanted = element("search").value;
  if (!wanted) return null;
  let pattern = null;
  try {
    pattern = new RegExp(wanted, "i");
  } catch {
    // Half typed, or meant as text.
  }
  const matches = ({name}) => name.toLowerCase().includes(wanted.toLowerCase()) || pattern?.test(name);
  return new Set(profile.functions.flatMap((frame, index) => matches(frame) ? [index] : []));
}

function showSummary() {
  const length = spell((selection.to - selection.from) * 1000, "nanoseconds");
  element("summary").textContent = `${spell(chosen.count, "count")} samples of ${printable(profile.event)} ` +
    `over ${length}: ${spell(chosen.total, profile.unit)}${profile.lost ? `; ${profile.lost} lost in all` : ""}`;
  element("split").replaceChildren(...chosen.activities.flatMap((weight, activity) => weight ?
    [create("li", `${ACTIVITIES[activity]} ${percent(weight, chosen.total)}`, {"--swatch": ACTIVITY_COLOURS[activity]})] : []));
  const {allocated, collections, heap, live} = profile.runtimeFigures(selection);
  element("figures").textContent = !allocated ? "" : `allocated ${spell(allocated, "bytes")}, ` +
    `${spell(collections, "count")} collections, heap (the line) up to ${spell(heap, "bytes")}, live up to ${spell(live, "bytes")}`;
  for (const end of ["from", "to"]) {
    if (document.activeElement !== element(end)) element(end).value = +(selection[end] / 1e6).toFixed(3);
  }
}

function update() {
  isUpdateDue = false;
  chosen = profile.select(selection);
  const matches = flame.matches = findMatches();
  element("matches").textContent = matches ? `${percent(profile.weightUnder(chosen, matches), chosen.total)} matched` : "";
  element("legend").replaceChildren(...palette.legend());
  for (const name of VIEWS) element(`show-${name}`).ariaPressed = name === view;
  element("flame-height").hidden = view === "table";
  element("table").hidden = view !== "table";
  showSummary();
  timeline.paint();
  if (view === "table") table.show(chosen, matches);
  else flame.show(new Tree(profile, chosen, view === "inverted"));
}

// Once a frame at most, however fast the pointer moves.
function updateSoon() {
  if (!isUpdateDue) requestAnimationFrame(update);
  isUpdateDue = true;
}

/** @param {number} from @param {number} to */
function chooseRange(from, to) {
  selection.from = Math.min(Math.max(from, 0), profile.duration);
  selection.to = Math.min(Math.max(to, selection.from), profile.duration);
  updateSoon();
}

/** @param {string} name */
function chooseView(name) {
  view = name;
  element("main").scrollTop = 0;
  update();
  if (view !== "table") element("flame").focus({preventScroll: true});
}

function recount() {
  selection.thread = Number(element("threads").value);
  timeline.count();
  updateSoon();
}

function reset() {
  element("search").value = "";
  element("threads").value = element("markers").value = "-1";
  flame.zoomTo(flame.tree.root);
  chooseRange(0, Infinity);
  recount();
}

function toggleTheme() {
  document.documentElement.classList.toggle("dark");
  updateSoon();
}

/** @param {string} id @param {[string, number][]} entries */
function fillPicker(id, entries) {
  element(id).replaceChildren(...entries.map(([text, value]) => new Option(printable(text), value)));
}

function fillPickers() {
  const weights = profile.threads.map(() => 0);
  for (let at = 0; at < profile.samples.length; at += SAMPLE_FIELDS)
    weights[profile.samples[at + THREAD]] += profile.samples[at + WEIGHT];
  const threads = profile.threads.map((name, index) => [`${percent(weights[index], chosen.total)}  ${name}`, index]);
  fillPicker("threads", [["all", -1], ...threads.sort((a, b) => weights[b[1]] - weights[a[1]])]);
  fillPicker("markers", [["choose a phase", -1],
    ...profile.markers.slice(0, MOST_MARKERS_LISTED).map(([, text], index) => [text, index])]);
  element("marker-control").hidden = profile.markers.length === 0;
}

/** @param {KeyboardEvent} event */
function pressShortcut(event) {
  if (event.target === element("search") && event.key === "Enter") chooseView(view);
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = {
    "/": () => element("search").focus(),
    f: () => chooseView("flame"),
    i: () => chooseView("inverted"),
    t: () => chooseView("table"),
    d: toggleTheme,
    0: reset,
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

function listen() {
  for (const name of VIEWS) element(`show-${name}`).addEventListener("click", () => chooseView(name));
  for (const end of ["from", "to"]) {
    element(end).addEventListener("change", () =>
      chooseRange(element("from").value * 1e6, element("to").value * 1e6 || Infinity));
  }
  element("markers").addEventListener("change", ({target}) => {
    const index = Number(target.value);
    if (index < 0) chooseRange(0, Infinity);
    else chooseRange(profile.markers[index][0], profile.markers[index + 1]?.[0] ?? Infinity);
  });
  element("colouring").addEventListener("change", ({target}) => {
    palette.byPackage = target.value === "package";
    updateSoon();
  });
  element("threads").addEventListener("change", recount);
  element("search").addEventListener("input", updateSoon);
  element("reset").addEventListener("click", reset);
  element("theme").addEventListener("click", toggleTheme);
  addEventListener("resize", recount);
  addEventListener("keydown", pressShortcut);
}

document.documentElement.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
element("target").textContent = printable(profile.target);
document.title = `${printable(profile.target)} - ghc-spy`;
fillPickers();
listen();
timeline.count();
chooseView("flame");
