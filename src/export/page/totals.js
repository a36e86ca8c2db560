// Tables of self and total weight, counted as src/profile/totals.c counts them for the report: a
// stack adds to a row's total once, however often the row occurs in it.

/**
 * @typedef {Object} Row
 * @property {string} name
 * @property {Frame} frame one of its functions
 * @property {number[]} functions all of them
 * @property {number} self
 * @property {number} total
 * @property {number} inferred the part of the total in which it is only an inferred caller
 * @property {number} selfBefore these two only in a differential page
 * @property {number} totalBefore
 */

const NO_ROW = -1;
const GROUPINGS = ["function", "owner", "module", "package"];

/** @param {Frame} frame @param {Grouping} grouping @returns {?string} */
function rowNameOf(frame, grouping) {
  if (grouping === "function") return frame.name;
  return grouping === "owner" && frame.module !== null ? frame.owner ?? frame.name : frame[grouping] ?? null;
}

/** As totals_is_lower_bound. @param {Row} row @returns {boolean} */
const isLowerBound = (row) => row.inferred > row.total / 20;

/** @param {Frame[]} functions @param {Grouping} grouping @param {string} name @returns {FunctionSet} */
function functionsOfRow(functions, grouping, name) {
  return new Set(functions.flatMap((frame, index) => rowNameOf(frame, grouping) === name ? [index] : []));
}

class Totals {
  /** @param {Profile} profile @param {Chosen} chosen @param {Chosen} [before] */
  constructor(profile, chosen, before) {
    this.profile = profile;
    this.chosen = chosen;
    this.before = before;
    this.sides = [chosen, ...before ? [before] : []].map((side) =>
      ({selves: side.weights, totals: profile.inherited(side)}));
  }

  /**
   * Walks the tree without recursion, for it may be very deep.
   * @param {number} count of rows @param {(node: number) => number} rowOf a row, or NO_ROW
   * @returns {{self: Float64Array, total: Float64Array}[]} for each side
   */
  count(count, rowOf) {
    const {parents, firstChildren, nextSiblings} = this.profile;
    return this.sides.map(({selves, totals}) => {
      const self = new Float64Array(count);
      const total = new Float64Array(count);
      const open = new Uint32Array(count);
      for (let node = firstChildren[0]; node !== 0;) {
        const row = rowOf(node);
        if (row !== NO_ROW) {
          self[row] += selves[node];
          if (open[row]++ === 0) total[row] += totals[node];
        }
        let next = totals[node] > 0 ? firstChildren[node] : 0;
        for (; next === 0 && node !== 0; node = parents[node]) {
          if (rowOf(node) !== NO_ROW) open[rowOf(node)]--;
          next = nextSiblings[node];
        }
        node = next;
      }
      return {self, total};
    });
  }

  /**
   * @param {Grouping} grouping
   * @param {(own: number, parent: number, rows: Row[]) => number} choose the row that a node counts towards
   * @param {boolean} countsCalls then a node is inferred if its parent is
   * @returns {Row[]} with the empty ones
   */
  tally(grouping, choose, countsCalls = true) {
    const {functions, frames, parents} = this.profile;
    /** @type {Row[]} */
    const rows = [];
    /** @type {Map<string, number>} */
    const numbers = new Map();
    const rowOfFunction = functions.map((frame, index) => {
      const name = rowNameOf(frame, grouping);
      if (name === null) return NO_ROW;
      // A function of the kernel may share its name with one of the program.
      const key = `${grouping === "function" && frame.kind === "kernel"} ${name}`;
      const number = numbers.get(key) ?? rows.length;
      numbers.set(key, number);
      rows[number] ??= {name, frame, functions: [], self: 0, total: 0, inferred: 0, selfBefore: 0, totalBefore: 0};
      rows[number].functions.push(index);
      return number;
    });
    /** @param {number} node @returns {number} */
    const rowOf = (node) => choose(rowOfFunction[frames[node]], parents[node] ? rowOfFunction[frames[parents[node]]] : NO_ROW, rows);
    /** @param {number} node @returns {boolean} */
    const isInferred = (node) => node > 0 && Boolean(functions[frames[node]].inferred);
    const [now, before] = this.count(rows.length, rowOf);
    const [observed] = !functions.some((frame) => frame.inferred) ? [now] : this.count(rows.length, (node) =>
      isInferred(node) || (countsCalls && isInferred(parents[node])) ? NO_ROW : rowOf(node));
    return rows.map((row, number) => Object.assign(row, {self: now.self[number], total: now.total[number],
      inferred: now.total[number] - observed.total[number],
      selfBefore: before?.self[number] ?? 0, totalBefore: before?.total[number] ?? 0}));
  }

  /** @param {Row[]} rows @returns {Row[]} */
  static heaviestFirst(rows) {
    return rows.filter((row) => row.total + row.totalBefore > 0).sort((a, b) => b.total - a.total);
  }

  /** @param {Grouping} grouping @returns {Row[]} */
  rows(grouping) {
    const rows = this.tally(grouping, (own) => own, false);
    const {tables, isRaw} = this.profile;
    if (tables && !isRaw && this.chosen.isWhole) {
      const exact = new Map(tables[grouping].map(([key, self, total, inferred]) => [key, {self, total, inferred}]));
      for (const row of rows) Object.assign(row, ...(grouping === "function" ? row.functions : [row.name]).map((key) => exact.get(key)));
    }
    return Totals.heaviestFirst(rows);
  }

  /** With the weight of their direct calls as total. @param {Grouping} grouping @param {string} name @returns {Row[]} */
  callers(grouping, name) {
    return Totals.heaviestFirst(this.tally(grouping, (own, parent, rows) =>
      own !== parent && own !== NO_ROW && rows[own].name === name ? parent : NO_ROW));
  }

  /** @param {Grouping} grouping @param {string} name @returns {Row[]} */
  callees(grouping, name) {
    return Totals.heaviestFirst(this.tally(grouping, (own, parent, rows) =>
      own !== parent && parent !== NO_ROW && rows[parent].name === name ? own : NO_ROW));
  }

  /** @param {FunctionSet} functions @returns {{site: Site, self: number, total: number}[]} heaviest first */
  lines(functions) {
    const {sites, nodeSites, frames} = this.profile;
    const [{self, total}] = this.count(sites.length, (node) => functions.has(frames[node]) ? nodeSites[node] : NO_ROW);
    return sites.flatMap((site, index) => site[2] && total[index] ? [{site, self: self[index], total: total[index]}] : [])
      .sort((a, b) => b.total - a.total);
  }
}
