// The page's whole state, kept in the address after the "#", so that reload, Back and a pasted link
// all show the same view. Controls only ever change the state, and are then drawn from it.

/** Each key, with the value that it has when the address lacks it. docs/page.md lists them. */
const DEFAULT_STATE = {
  event: "", view: "flame", from: "", to: "", at: "", thread: "", span: "", slowest: "", search: "",
  by: "function", sort: "", row: "", focus: "", zoom: "", izoom: "", box: "", shown: "", raw: "", side: "after",
  colour: "package", theme: "", findings: "open",
};

/** @typedef {typeof DEFAULT_STATE} State */
/** @typedef {(changes: Partial<State>, gesture?: string) => void} Change */

/** A change of any of these gives the graph other boxes, or a reason to outline another. @type {(keyof State)[]} */
const KEYS_OF_BOXES = ["event", "view", "raw", "focus", "search", "zoom", "izoom"];
/** Milliseconds. Browsers refuse to change the address more than about 200 times in ten seconds. */
const ADDRESS_RETRY = 1000;

class Address {
  /** @param {PageData} data @param {() => void} draw is called after every change */
  constructor(data, draw) {
    this.data = data;
    this.draw = draw;
    this.state = {...DEFAULT_STATE};
    /** @type {string[]} what was wrong with the link */
    this.faults = [];
    this.gesture = "";
    /** Set when the state has come from a link, until the page has scrolled to where that says. */
    this.hasArrived = true;
    this.retry = 0;
    this.read();
    // A browser may restore the controls' old values when it comes back from another page.
    for (const name of ["popstate", "hashchange", "pageshow"]) {
      addEventListener(name, () => {
        this.read();
        draw();
      });
    }
  }

  read() {
    clearTimeout(this.retry);
    Object.assign(this, readLink(this.data, location.hash.slice(1)), {gesture: "", hasArrived: true, retry: 0});
  }

  /**
   * Changes what is shown but not yet the address, since browsers limit how often that may change.
   * @param {Partial<State>} changes
   */
  preview(changes) {
    const movesBoxes = KEYS_OF_BOXES.some((key) => key in changes && changes[key] !== this.state[key]);
    Object.assign(this.state, movesBoxes ? {box: ""} : {}, changes);
    this.faults = [];
    this.draw();
  }

  /**
   * Successive changes of one gesture, such as typing a word, are one step for Back.
   * @param {Partial<State>} changes @param {string} [gesture]
   */
  change(changes, gesture = "") {
    this.preview(changes);
    if (this.store(this.entries(), gesture && gesture === this.gesture ? "replaceState" : "pushState")) this.gesture = gesture;
  }

  /** Notes what is on show already, so it draws nothing and is no step for Back. @param {keyof State} key @param {string} value */
  amend(key, value) {
    if (this.state[key] === value) return;
    this.state[key] = value;
    const entries = this.retry ? this.entries() : new URLSearchParams(location.hash.slice(1));
    if (value) entries.set(key, value);
    else entries.delete(key);
    this.store(entries, "replaceState");
  }

  /** @returns {URLSearchParams} */
  entries() {
    return new URLSearchParams(Object.entries(this.state).filter(([key, value]) => value !== DEFAULT_STATE[/** @type {keyof State} */ (key)]));
  }

  /** @param {URLSearchParams} entries @param {"pushState" | "replaceState"} how @returns {boolean} whether there was a change to store */
  store(entries, how) {
    clearTimeout(this.retry);
    this.retry = 0;
    const address = new URL(`#${entries}`, location.href);
    if (address.hash === location.hash) return false;
    try {
      history[how](null, "", address);
    } catch (refusal) { // Firefox and Safari throw where Chromium does nothing
      if (!(refusal instanceof DOMException)) throw refusal;
    }
    if (address.hash !== location.hash) this.retry = setTimeout(() => this.store(entries, how), ADDRESS_RETRY);
    return true;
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
