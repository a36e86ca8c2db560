// The recording, and the trees and totals of a selection from it.

/**
 * @typedef {{name: string, kind: string, quality: string, package: ?string, file: ?string, line: ?number}} Frame
 * @typedef {{from: number, to: number, threads: boolean[], spanBit: number, censusTimes?: number[]}} Selection times in microseconds
 * @typedef {{weights: Float64Array, count: number, total: number, activities: number[]}} Chosen self weights by node
 * @typedef {{frame: number, total: number, self: number, depth: number, parent: ?Box, children: ?Box[]}} Box
 */

const [TIME, WEIGHT, COUNT, NODE, RAW_NODE, THREAD, SPANS, ACTIVITY, LANE, SAMPLE_FIELDS] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9];
const ACTIVITIES = ["Haskell", "foreign", "GC", "runtime", "kernel", "waiting"];
const NO_FRAME = -1;

class Profile {
  /** @param {PageData} data @param {EventData} event @param {boolean} isRaw @param {Activities} activities */
  constructor(data, event, isRaw, activities) {
    Object.assign(this, data, event, {isRaw, activities, nodeField: isRaw ? RAW_NODE : NODE});
    this.samples = new Float64Array(event.samples);
    for (let at = SAMPLE_FIELDS; at < this.samples.length; at += SAMPLE_FIELDS)
      this.samples[at + TIME] += this.samples[at + TIME - SAMPLE_FIELDS];
    // The call tree. Node 0 is its root, and a parent comes before its children.
    const nodes = event.trees[+isRaw];
    const count = nodes.length / 2;
    [this.parents, this.frames, this.nodeSites, this.firstChildren, this.nextSiblings] =
      [0, 1, 2, 3, 4].map(() => new Uint32Array(count));
    for (let node = 1; node < count; node++) {
      const parent = this.parents[node] = nodes[2 * node];
      this.frames[node] = data.sites[this.nodeSites[node] = nodes[2 * node + 1]][0];
      this.nextSiblings[node] = this.firstChildren[parent];
      this.firstChildren[parent] = node;
    }
    for (let at = 0; at < this.samples.length; at += SAMPLE_FIELDS) {
      if (this.samples[at + ACTIVITY] === WAITING) this.samples[at + ACTIVITY] = activities.ofLeaf[this.frames[this.samples[at + this.nodeField]]];
    }
  }

  /** The nodes of these functions with no ancestor among them. @param {Set<number>} functions @returns {number[]} */
  outermost(functions) {
    const isUnder = new Uint8Array(this.parents.length);
    const nodes = [];
    for (let node = 1; node < isUnder.length; node++) {
      isUnder[node] = isUnder[this.parents[node]] || functions.has(this.frames[node]);
      if (isUnder[node] && !isUnder[this.parents[node]]) nodes.push(node);
    }
    return nodes;
  }

  /** @param {Selection} selection @returns {Chosen} */
  select({from, to, threads, spanBit, censusTimes}) {
    const weights = new Float64Array(this.parents.length);
    const isWhole = from <= this.start && to >= this.end && threads.every(Boolean) && !spanBit;
    const chosen = {weights, count: 0, total: 0, activities: this.activities.names.map(() => 0), isWhole};
    const samples = this.samples;
    const node = this.nodeField;
    for (let at = 0; at < samples.length; at += SAMPLE_FIELDS) {
      if (samples[at + TIME] < from || samples[at + TIME] >= to) continue;
      if (!threads[samples[at + THREAD]] || (samples[at + SPANS] & spanBit) !== spanBit) continue;
      if (samples[at + node] === 0) continue;
      if (censusTimes && censusTimes[samples[at + THREAD]] !== samples[at + TIME]) continue;
      weights[samples[at + node]] += samples[at + WEIGHT];
      chosen.activities[samples[at + ACTIVITY]] += samples[at + WEIGHT];
      chosen.total += samples[at + WEIGHT];
      chosen.count += samples[at + COUNT];
    }
    if (this.lostWeight && threads.every(Boolean) && !spanBit) {
      const lost = isWhole ? this.lost : this.losses.reduce((sum, [time, count]) => sum + (time >= from && time < to ? count : 0), 0);
      chosen.total += weights[this.lostNodes[+this.isRaw]] = this.lostWeight * lost / this.lost;
    }
    if (this.missingWeight && isWhole && threads.every(Boolean) && !spanBit) {
      weights[this.missingNodes[+this.isRaw]] += this.missingWeight;
      chosen.total += this.missingWeight;
    }
    return chosen;
  }

  /** Each node's weight with all below it. @param {Chosen} chosen @returns {Float64Array} */
  inherited({weights}) {
    const totals = weights.slice();
    for (let node = totals.length - 1; node > 0; node--) totals[this.parents[node]] += totals[node];
    return totals;
  }

  /** For each node, whether its stack has any of these functions. @param {Set<number>} functions @returns {Uint8Array} */
  under(functions) {
    const isUnder = new Uint8Array(this.parents.length);
    for (let node = 1; node < isUnder.length; node++) isUnder[node] = isUnder[this.parents[node]] || functions.has(this.frames[node]);
    return isUnder;
  }

  /** The weight of the stacks with any of these functions. @param {Chosen} chosen @param {Set<number>} functions @returns {number} */
  weightUnder({weights}, functions) {
    return this.under(functions).reduce((sum, isUnder, node) => isUnder ? sum + weights[node] : sum, 0);
  }

  /** Only the stacks that end in these functions, still as shares of all. @param {Chosen} chosen @param {Set<number>} functions @returns {Chosen} */
  endingIn(chosen, functions) {
    return {...chosen, weights: chosen.weights.map((weight, node) => functions.has(this.frames[node]) ? weight : 0)};
  }
}

// Children are found only when they are first drawn, so the cost follows what is on the screen.
class Tree {
  /**
   * With `focus` it starts from those functions. `other` is the other side of a differential page.
   * @param {Profile} profile @param {Chosen} chosen @param {boolean} isInverted @param {?Set<number>} focus @param {?Chosen} other
   */
  constructor(profile, chosen, isInverted, focus, other) {
    const [totals, otherTotals] = [chosen, other].map((side) => side && profile.inherited(side));
    Object.assign(this, {profile, isInverted, focus, weights: chosen.weights, totals, otherTotals, whole: chosen.total});
    /** @type {Box} */
    this.root = {frame: NO_FRAME, total: 0, self: 0, other: 0, depth: 0, parent: null, children: null, nodes: [0], stacks: []};
    const [starts, otherStarts] = focus ? [totals, otherTotals] : [chosen.weights, other?.weights];
    for (const node of (this.root.tops = focus && profile.outermost(focus)) ?? starts.keys()) {
      const otherWeight = otherStarts?.[node] ?? 0;
      this.root.total += starts[node];
      this.root.other += otherWeight;
      if (isInverted && starts[node] + otherWeight > 0) this.root.stacks.push(node, starts[node], otherWeight);
    }
  }

  /** A box has a node for each source line of its function. @param {Box & {nodes: number[]}} box @returns {Box[]} */
  calleesOf(box) {
    const {frames, firstChildren, nextSiblings} = this.profile;
    const byFrame = new Map();
    const add = (node) => {
      if (!this.totals[node] && !this.otherTotals?.[node]) return;
      let callee = byFrame.get(frames[node]);
      if (!callee) {
        callee = {frame: frames[node], total: 0, self: 0, other: 0, depth: box.depth + 1, parent: box, children: null, nodes: []};
        byFrame.set(callee.frame, callee);
      }
      callee.total += this.totals[node];
      callee.self += this.weights[node];
      callee.other += this.otherTotals?.[node] ?? 0;
      callee.nodes.push(node);
    };
    if (box.tops) box.tops.forEach(add);
    else for (const own of box.nodes) for (let node = firstChildren[own]; node !== 0; node = nextSiblings[node]) add(node);
    return [...byFrame.values()];
  }

  /**
   * `stacks` has a node and its weight on both sides in turn, for what is left of each stack.
   * @param {Box & {stacks: number[]}} box @returns {Box[]}
   */
  callersOf(box) {
    const {frames, parents} = this.profile;
    const byFrame = new Map();
    for (let at = 0; at < box.stacks.length; at += 3) {
      const node = box.stacks[at];
      const weight = box.stacks[at + 1];
      let caller = byFrame.get(frames[node]);
      if (!caller) {
        caller = {frame: frames[node], total: 0, self: 0, other: 0, depth: box.depth + 1, parent: box, children: null, stacks: []};
        byFrame.set(caller.frame, caller);
      }
      caller.total += weight;
      caller.other += box.stacks[at + 2];
      if (parents[node] !== 0) caller.stacks.push(parents[node], weight, box.stacks[at + 2]);
    }
    return [...byFrame.values()];
  }

  /** Heaviest first. @param {Box} box @returns {Box[]} */
  childrenOf(box) {
    return box.children ??= (this.isInverted ? this.callersOf(box) : this.calleesOf(box))
      .sort((a, b) => b.total - a.total || a.frame - b.frame);
  }

  /** As the address has it. @param {Box} box @returns {string} */
  static pathOf(box) {
    const frames = [];
    for (let at = box; at.parent; at = at.parent) frames.push(at.frame);
    return frames.reverse().join(".");
  }

  /** The deepest box of this tree on a path. @param {string} path @returns {Box} */
  boxOn(path) {
    let box = this.root;
    for (const frame of path ? path.split(".").map(Number) : []) {
      const child = this.childrenOf(box).find((candidate) => candidate.frame === frame && candidate.total > 0);
      if (!child) break;
      box = child;
    }
    return box;
  }
}
