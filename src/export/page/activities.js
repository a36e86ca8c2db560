// What threads spend their time on, each with one colour throughout the page: the activities of
// samples, and after them each kind of waiting that the recording has.

const WAITING = ACTIVITIES.indexOf("waiting");
/** Further kinds are plain "waiting". */
const MOST_WAITS = 64;
/** The parts of a span that are no kind of waiting. @type {Map<string, string>} */
const ACTIVITY_OF_PART = new Map([["running", "Haskell"], ["collecting", "GC"], ["not sampled", "waiting"]]);

class Activities {
  /** @param {PageData} data */
  constructor({spans, slowest, functions}) {
    const ofFrames = functions.map(({name}) => /^\[(waiting: .*|runnable|throttled|off CPU)\]$/s.exec(name)?.[1]);
    const ofSpans = [...spans, ...slowest].flatMap(({parts}) => Object.keys(parts)).filter((part) => !ACTIVITY_OF_PART.has(part));
    this.names = [...new Set([...ACTIVITIES, ...ofSpans, ...ofFrames.flatMap((name) => name ?? [])])].slice(0, ACTIVITIES.length + MOST_WAITS);
    this.colours = this.names.map((_, index) =>
      ACTIVITY_COLOURS[index] ?? `hsl(${Activities.hueOf(index)} 55% ${[42, 70, 56][index % 3]}%)`);
    /** For each function, the activity of a waiting sample that ends in it. */
    this.ofLeaf = ofFrames.map((name) => this.indexOf(name ?? ""));
  }

  /** Steps of the golden ratio keep any few apart, and the range keeps them from Haskell's and GC's. @param {number} index @returns {number} */
  static hueOf(index) { return Math.round(160 + 165 * ((index - ACTIVITIES.length) * 0.618 % 1)); }

  /** @param {string} name @returns {number} */
  indexOf(name) {
    const index = this.names.indexOf(ACTIVITY_OF_PART.get(name) ?? name);
    return index < 0 ? WAITING : index;
  }

  /** @param {string} name of an activity, or of a part of a span @returns {string} */
  colourOf(name) { return this.colours[this.indexOf(name)]; }

  /** @param {string} name @returns {?number} if a frame of that name is a kind of waiting */
  hueOfFrame(name) {
    const index = name[0] === "[" ? this.names.indexOf(name.slice(1, -1)) : -1;
    return index > WAITING ? Activities.hueOf(index) : null;
  }

  /** @param {number[]} weights of each @param {number} whole @returns {string} */
  spell(weights, whole) {
    return weights.flatMap((weight, index) => weight ? [`${this.names[index]} ${percent(weight, whole)}`] : []).join(", ");
  }

  /** As in the report, all waiting is one figure. Its kinds follow. @param {number[]} weights @param {number} whole @returns {HTMLElement[]} */
  legend(weights, whole) {
    /** @param {number} index @returns {HTMLElement} */
    const entry = (index) => create("li", `${this.names[index]} ${percent(weights[index], whole)}`, {"--swatch": this.colours[index]});
    const present = [...weights.keys()].filter((index) => weights[index] > 0);
    const waits = present.filter((index) => index >= WAITING).sort((a, b) => weights[b] - weights[a]);
    const waiting = waits.reduce((sum, index) => sum + weights[index], 0);
    return [...present.filter((index) => index < WAITING).map(entry),
      ...waits.length > 1 ? [create("li", `all waiting ${percent(waiting, whole)}:`)] : [],
      ...waits.filter((index, rank) => rank === 0 || (rank < 6 && weights[index] >= whole / 200)).map(entry)];
  }
}
