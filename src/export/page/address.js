// The page's whole state, kept in the address after the "#", so that reload, Back and a pasted link
// all show the same view. Controls only ever change the state, and are then drawn from it.

/** Each key, with the value that it has when the address lacks it. docs/page.md lists them. */
const DEFAULT_STATE = {
  event: "", view: "flame", from: "", to: "", at: "", thread: "", span: "", slowest: "", search: "",
  by: "function", sort: "", row: "", focus: "", zoom: "", izoom: "", raw: "", side: "after",
  colour: "package", theme: "", findings: "open",
};

/** @typedef {typeof DEFAULT_STATE} State */
/** @typedef {(changes: Partial<State>, gesture?: string) => void} Change */

class Address {
  /** @param {() => void} draw is called after every change */
  constructor(draw) {
    this.draw = draw;
    this.state = Address.read();
    this.gesture = "";
    // A browser may restore the controls' old values when it comes back from another page.
    for (const name of ["popstate", "hashchange", "pageshow"]) {
      addEventListener(name, () => {
        this.state = Address.read();
        this.gesture = "";
        draw();
      });
    }
  }

  /** @returns {State} */
  static read() {
    const given = new URLSearchParams(location.hash.slice(1));
    const entries = Object.entries(DEFAULT_STATE).map(([key, value]) => [key, given.get(key) ?? value]);
    return /** @type {State} */ (Object.fromEntries(entries));
  }

  /**
   * Changes what is shown but not yet the address, since browsers limit how often that may change.
   * @param {Partial<State>} changes
   */
  preview(changes) {
    Object.assign(this.state, changes);
    this.draw();
  }

  /**
   * Successive changes of one gesture, such as typing a word, are one step for Back.
   * @param {Partial<State>} changes @param {string} [gesture]
   */
  change(changes, gesture = "") {
    this.preview(changes);
    const entries = Object.entries(this.state)
      .filter(([key, value]) => value !== DEFAULT_STATE[/** @type {keyof State} */ (key)]);
    const address = new URL(`#${new URLSearchParams(entries)}`, location.href);
    if (address.hash === location.hash) return;
    history[gesture && gesture === this.gesture ? "replaceState" : "pushState"](null, "", address);
    this.gesture = gesture;
  }
}

/** @param {number} time in microseconds @returns {string} seconds, as the address has them */
const secondsOf = (time) => String(Math.round(time) / 1e6);

/** @param {string} seconds @param {number} otherwise if it is no number @returns {number} microseconds */
function timeOf(seconds, otherwise) {
  return seconds && Number.isFinite(Number(seconds)) ? Math.round(Number(seconds) * 1e6) : otherwise;
}

/** @param {PageData} data @param {number} from @param {number} to @returns {Partial<State>} */
function rangeState({start, end}, from, to) {
  return {from: from > start ? secondsOf(from) : "", to: to < end ? secondsOf(to) : ""};
}
