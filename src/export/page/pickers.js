// The controls that choose samples: range, marker, thread and span. They show the state, and keep
// none of their own.

/** With more threads than this, there is a box to search them. */
const FEW_THREADS = 10;

/** @param {string} id @returns {HTMLInputElement} */
const inputOf = (id) => /** @type {HTMLInputElement} */ (element(id));

/** Leaves the caret alone if the value is as it was typed. @param {string} id @param {string} value */
function showValue(id, value) {
  if (inputOf(id).value !== value) inputOf(id).value = value;
}

/** @param {string} id @param {[text: string, value: string][]} entries @param {string} value */
function fillPicker(id, entries, value) {
  const picker = element(id);
  const key = JSON.stringify(entries);
  if (shownEntries.get(id) !== key) picker.replaceChildren(...entries.map(([text, own]) => new Option(printable(text), own)));
  shownEntries.set(id, key);
  showValue(id, value);
}

/** @type {Map<string, string>} */
const shownEntries = new Map();

/**
 * The thread of that name, or else all whose names have that text. The name may be of a thread that
 * only another event saw, and "thread 1" must not then mean "thread 10".
 * @param {Profile} profile @param {string} wanted @returns {boolean[]}
 */
function chosenThreads({threads, events}, wanted) {
  const isName = events.some((event) => event.threads.includes(wanted));
  return threads.map((name) => isName ? name === wanted : name.toLowerCase().includes(wanted.trim().toLowerCase()));
}

class Pickers {
  /** @param {PageData} data @param {Change} change */
  constructor(data, change) {
    this.data = data;
    /** @type {Map<Profile, number[]>} */
    this.threadWeights = new Map();
    /** Each marker's phase lasts until the next. */
    this.phases = data.markers.map(([time], index) => rangeState(data, time, data.markers[index + 1]?.[0] ?? Infinity));
    /** @type {Record<string, (value: string) => Partial<State>>} */
    const meanings = {
      "from": (value) => ({from: timeOf(value, data.start) > data.start ? secondsOf(Math.min(timeOf(value, 0), data.end)) : ""}),
      "to": (value) => ({to: timeOf(value, data.end) < data.end ? secondsOf(Math.max(timeOf(value, 0), data.start)) : ""}),
      "markers": (value) => value ? this.phases[Number(value)] : {from: "", to: ""},
      "threads": (thread) => ({thread}),
      "span-picker": (value) => ({span: value.slice(1), slowest: value[0] === "!" ? "1" : ""}),
    };
    for (const [id, meaning] of Object.entries(meanings))
      element(id).addEventListener("change", () => change(meaning(inputOf(id).value)));
    element("thread-search").addEventListener("input", () => change({thread: inputOf("thread-search").value}, "thread"));
  }

  /** @param {Profile} profile @param {State} state @param {boolean} isCensus */
  show(profile, state, isCensus) {
    const {data} = this;
    element("range-controls").hidden = isCensus;
    showValue("from", state.from || secondsOf(data.start));
    showValue("to", state.to || secondsOf(data.end));
    const phase = this.phases.findIndex(({from, to}) => from === state.from && to === state.to);
    element("marker-control").hidden = isCensus || data.markers.length === 0;
    fillPicker("markers", [["choose a phase", ""], ...data.markers.map(([, text], index) => Pickers.entry(text, String(index)))],
      phase < 0 ? "" : String(phase));
    const spans = data.spans.filter(({bit}) => bit);
    element("span-control").hidden = isCensus || spans.length === 0;
    fillPicker("span-picker", [["any or none", ""], ...spans.flatMap(({name: label, p99}) => [Pickers.entry(label, `=${label}`),
      Pickers.entry(`${label}, slowest 1% (from ${spell(p99, "nanoseconds")})`, `!${label}`)])],
    chosenSpanBit(spans, state) ? (state.slowest ? "!" : "=") + state.span : "");
    element("thread-title").textContent = isCensus ? "Process" : "Thread";
    element("thread-control").hidden = profile.threads.length < 2 && !state.thread;
    this.showThreads(profile, state.thread);
  }

  /** @param {string} text @param {string} value @returns {[string, string]} */
  static entry(text, value) { return [text, value]; }

  /** @param {Profile} profile @returns {number[]} */
  weighThreads(profile) {
    const {threads, samples, nodeField} = profile;
    let weights = this.threadWeights.get(profile);
    if (!weights) {
      this.threadWeights.set(profile, weights = threads.map(() => 0));
      for (let at = 0; at < samples.length; at += SAMPLE_FIELDS) {
        if (samples[at + nodeField] !== 0) weights[samples[at + THREAD]] += samples[at + WEIGHT];
      }
    }
    return weights;
  }

  /** A search narrows the list, and chooses all that are left. @param {Profile} profile @param {string} wanted */
  showThreads(profile, wanted) {
    const weights = this.weighThreads(profile);
    const total = weights.reduce((sum, weight) => sum + weight, 0);
    const isTyping = document.activeElement === element("thread-search");
    const searched = profile.threads.includes(wanted) ? "" : wanted;
    const listed = chosenThreads(profile, searched).flatMap((isListed, index) => isListed ? [index] : []);
    element("thread-search").hidden = profile.threads.length <= FEW_THREADS && !searched;
    showValue("thread-search", isTyping ? wanted : searched);
    fillPicker("threads", [["all", ""], ...searched ? [Pickers.entry(`the ${listed.length} with "${searched}"`, searched)] : [],
      ...listed.sort((a, b) => weights[b] - weights[a]).map((index) =>
        Pickers.entry(`${percent(weights[index], total)}  ${profile.threads[index]}`, profile.threads[index]))], wanted);
  }
}
