// Finds the functions that a search means. Haskell's names are full of operators, so it is tried as
// plain text first, and as a regular expression only if no name, module or package has that text.

/** Milliseconds. An expression can take for ever, so it runs in a worker, which can be stopped. */
const SEARCH_TIME_LIMIT = 2000;

/**
 * @typedef {Object} Found
 * @property {?FunctionSet} matches null if there is nothing to go by
 * @property {string} note how the search was understood, or what is wrong with it
 */

/** The worker's whole program. It answers twice: when it starts, and with the matches. */
function answerSearches() {
  /** @param {MessageEvent<{pattern: RegExp, texts: string[][]}>} message */
  self.onmessage = ({data: {pattern, texts}}) => {
    self.postMessage(null);
    self.postMessage(texts.flatMap((names, index) => names.some((name) => pattern.test(name)) ? [index] : []));
  };
}

const SEARCH_PROGRAM = URL.createObjectURL(new Blob([`(${answerSearches})()`], {type: "text/javascript"}));

class Search {
  /** @param {{name: string, module?: ?string, package: ?string}[]} functions @param {() => void} draw is called when an answer comes late */
  constructor(functions, draw) {
    this.texts = functions.map((frame) =>
      [frame.name, frame.module, frame.package].flatMap((text) => text ? [text] : []));
    this.draw = draw;
    this.wanted = "";
    /** @type {Found} */
    this.found = {matches: null, note: ""};
    /** @type {?Worker} */
    this.worker = null;
    this.timer = 0;
  }

  /** @param {string} wanted @returns {Found} */
  find(wanted) {
    if (wanted.trim() !== this.wanted) {
      this.stop();
      this.wanted = wanted.trim();
      this.found = this.wanted ? this.begin(this.wanted) : {matches: null, note: ""};
    }
    return this.found;
  }

  /** @param {string} wanted @returns {Found} */
  begin(wanted) {
    const lower = wanted.toLowerCase();
    const matches = new Set(this.texts.flatMap((names, index) =>
      names.some((name) => name.toLowerCase().includes(lower)) ? [index] : []));
    // As expressions, an operator such as || and a frame such as [GC] would match almost anything.
    const isName = !/[\p{L}\p{N}]/u.test(wanted) || /^\[[^[\]]*\]$/.test(wanted);
    if (matches.size > 0 || isName || !/[\\^$.*+?()[\]{}|]/.test(wanted)) return {matches, note: ""};
    try {
      this.startWorker(new RegExp(wanted, "i"));
      return {matches: null, note: "searching…"};
    } catch (problem) {
      const reason = String(problem).split(": ").at(-1);
      return {matches, note: `no name has this text, and it is an invalid regular expression: ${reason}`};
    }
  }

  /** @param {RegExp} pattern */
  startWorker(pattern) {
    this.worker = new Worker(SEARCH_PROGRAM);
    /** @param {MessageEvent<?number[]>} message */
    this.worker.onmessage = ({data}) => {
      if (data) this.finish({matches: new Set(data), note: "as a regular expression"});
      else this.timer = setTimeout(() => this.finish({
        matches: null, note: "this regular expression takes too long; avoid a repeat inside a repeat, as in (a+)+",
      }), SEARCH_TIME_LIMIT);
    };
    this.worker.onerror = () => this.finish({matches: null, note: "regular expressions need a worker, which this site forbids"});
    this.worker.postMessage({pattern, texts: this.texts});
  }

  /** @param {Found} found */
  finish(found) {
    this.stop();
    this.found = found;
    this.draw();
  }

  stop() {
    clearTimeout(this.timer);
    if (this.worker) this.worker.onmessage = null;
    this.worker?.terminate();
    this.worker = null;
  }
}
