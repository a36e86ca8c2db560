// Colours, numbers and names as the page shows them.

const KIND_HUES = {haskell: 32, foreign: 135, runtime: 265, kernel: 205};
const ACTIVITY_COLOURS = ["#e39b45", "#5cb176", "#d9576a", "#9a86d1", "#58a0d6", "#9a9ea8"];
const PACKAGE_HUES = [32, 175, 350, 55, 305, 95, 15, 230, 75, 325, 190, 155];

/** @param {string} id @returns {HTMLElement} */
const element = (id) => document.getElementById(id);
/** @returns {boolean} */
const isDark = () => document.documentElement.classList.contains("dark");
/** @param {string} name @returns {string} */
const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

/** Control characters and direction overrides are spelled out. @param {?string} text @returns {string} */
function printable(text) {
  return (text ?? "").replace(/[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, (character) =>
    character === "\n" ? "\\n" : (character > "\xff" ? "\\u" : "\\x") + character.charCodeAt(0).toString(16).padStart(2, "0"));
}

/** @param {string} tag @param {?string} text @param {Object<string, string>} [styles] @returns {HTMLElement} */
function create(tag, text, styles = {}) {
  const made = document.createElement(tag);
  made.textContent = printable(text);
  for (const [name, value] of Object.entries(styles)) made.style.setProperty(name, value);
  return made;
}

/** @param {number} value @param {string} unit @returns {string} */
function spell(value, unit) {
  const units = {nanoseconds: ["ns", "µs", "ms", "s"], bytes: ["B", "kB", "MB", "GB", "TB"]}[unit];
  if (!units) return value.toLocaleString("en");
  if (value === 0 && unit === "nanoseconds") return "0 s";
  if (value >= 3600e9 && unit === "nanoseconds") return `${(value / 3600e9).toFixed(value < 36000e9 ? 2 : 1)} h`;
  let step = 0;
  for (; value >= 999.5 && step + 1 < units.length; step++) value /= 1000;
  return `${value.toFixed(step === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${units[step]}`;
}

// C rounds an exact tie, such as 6.25, to the even digit, and the page must agree with the report.
const untied = (/** @type {number} */ value) => value % 1 === 0.25 ? value - 0.01 : value;
/** @param {number} part @param {number} whole @returns {string} */
const percent = (part, whole) => `${untied(whole ? 100 * part / whole : 0).toFixed(1)}%`;
/** @param {Frame} frame @returns {string} */
const sourceOf = (frame) => frame.file ? frame.file + (frame.line ? `:${frame.line}` : "") : "";

/** Sizes a canvas for the screen's pixels. @param {HTMLCanvasElement} canvas @returns {CanvasRenderingContext2D} */
function freshContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px ui-monospace, monospace";
  context.textBaseline = "middle";
  return context;
}

// A finger never leaves an element as a pointer does, so whatever is done next ends a tooltip too.
for (const name of ["touchstart", "scroll", "keydown", "resize", "popstate"])
  addEventListener(name, () => element("tooltip").hidden = true, {capture: true, passive: true});

/** @param {MouseEvent} event @param {?string} title @param {string[]} [lines] */
function showTooltip(event, title, lines = []) {
  const tooltip = element("tooltip");
  tooltip.hidden = !title;
  if (!title) return;
  tooltip.replaceChildren(create("b", title), ...lines.filter(Boolean).map((line) => create("div", line)));
  const fitsBelow = event.clientY + 24 + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8))}px`;
  tooltip.style.top = `${event.clientY + (fitsBelow ? 18 : -12 - tooltip.offsetHeight)}px`;
}

class Palette {
  /** The heaviest packages get the most distinct hues. @param {Row[]} functions @param {Activities} activities */
  constructor(functions, activities) {
    this.activities = activities;
    const weights = new Map();
    for (const {frame, total} of functions) {
      if (frame.kind === "haskell") weights.set(frame.package, (weights.get(frame.package) ?? 0) + total);
    }
    this.packages = [...weights.keys()].sort((a, b) => weights.get(b) - weights.get(a));
    this.byPackage = true;
  }

  /** Names that are not exact are paler. @param {Partial<Frame>} frame @returns {string} */
  colourOf({kind, quality, name, package: owner}) {
    const lightness = isDark() ? 34 : 76;
    if (name === "[GC]") return `hsl(352 60% ${lightness}%)`;
    const waitHue = this.activities.hueOfFrame(name ?? "");
    if (!(kind in KIND_HUES)) return `hsl(${waitHue ? `${waitHue} 40%` : "220 5%"} ${lightness}%)`;
    const rank = this.byPackage && kind === "haskell" ? this.packages.indexOf(owner) : -1;
    const hue = rank < 0 ? KIND_HUES[kind] : PACKAGE_HUES[rank % PACKAGE_HUES.length];
    const saturation = (quality && quality !== "exact" ? 48 : 72) - (isDark() ? 24 : 0);
    return `hsl(${hue} ${saturation}% ${lightness}%)`;
  }

  /** @returns {HTMLElement[]} */
  legend() {
    const haskell = this.byPackage ? this.packages.slice(0, 8) : ["Haskell"];
    const entries = [...haskell.map((name) => [name ?? "Haskell", {kind: "haskell", package: name}]),
      ...["foreign", "runtime", "kernel"].map((kind) => [kind, {kind}])];
    return entries.map(([name, frame]) => create("li", name, {"--swatch": this.colourOf(frame)}));
  }
}
