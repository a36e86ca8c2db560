// The recording, and the trees and totals of a selection from it.

/**
 * @typedef {{name: string, kind: string, quality: string, package: ?string, file: ?string, line: ?number}} Frame
 * @typedef {{from: number, to: number, thread: number}} Selection times in microseconds; thread -1 for all
 * @typedef {{weights: Float64Array, count: number, total: number, activities: number[]}} Chosen self weights by node
 * @typedef {{frame: number, total: number, self: number, depth: number, parent: ?Box, children: ?Box[]}} Box
 */

const [TIME, WEIGHT, NODE, THREAD, ACTIVITY, SAMPLE_FIELDS] = [0, 1, 2, 3, 4, 5];
const ACTIVITIES = ["Haskell", "foreign", "GC", "runtime", "kernel", "waiting"];
const NO_FRAME = -1;

class Profile {
  /** @param {{description: Object, nodes: number[], samples: number[]}} data */
  constructor(data) {
    Object.assign(this, data.description);
    this.samples = Float64Array.from(data.samples);
    // The call tree. Node 0 is its root, and a parent comes before its children.
    const count = data.nodes.length / 2;
    [this.parents, this.frames, this.firstChildren, this.nextSiblings] = [0, 1, 2, 3].map(() => new Uint32Array(count));
    for (let node = 1; node < count; node++) {
      const parent = this.parents[node] = data.nodes[2 * node];
      this.frames[node] = data.nodes[2 * node + 1];
      this.nextSiblings[node] = this.firstChildren[parent];
      this.firstChildren[parent] = node;
    }
    this.isOutermost = this.findOutermost();
  }

  /** Marks the nodes with no ancestor of the same function. @returns {Uint8Array} */
  findOutermost() {
    const marks = new Uint8Array(this.parents.length);
    const open = new Uint32Array(this.functions.length);
    for (let node = this.firstChildren[0]; node !== 0;) {
      marks[node] = open[this.frames[node]]++ === 0;
      let next = this.firstChildren[node];
      for (; next === 0 && node !== 0; node = this.parents[node]) {
        open[this.frames[node]]--;
        next = this.nextSiblings[node];
      }
      node = next;
    }
    return marks;
  }

  /** @param {Selection} selection @returns {Chosen} */
  select({from, to, thread}) {
    const weights = new Float64Array(this.parents.length);
    const chosen = {weights, count: 0, total: 0, activities: ACTIVITIES.map(() => 0)};
    const samples = this.samples;
    for (let at = 0; at < samples.length; at += SAMPLE_FIELDS) {
      if (samples[at + TIME] < from || samples[at + TIME] > to) continue;
      if (thread >= 0 && samples[at + THREAD] !== thread) continue;
      weights[samples[at + NODE]] += samples[at + WEIGHT];
      chosen.activities[samples[at + ACTIVITY]] += samples[at + WEIGHT];
      chosen.total += samples[at + WEIGHT];
      chosen.count++;
    }
    return chosen;
  }

  /** Each node's weight with all below it. @param {Chosen} chosen @returns {Float64Array} */
  inherited({weights}) {
    const totals = weights.slice();
    for (let node = totals.length - 1; node > 0; node--) totals[this.parents[node]] += totals[node];
    return totals;
  }

  /** @param {Chosen} chosen @returns {(Frame & {index: number, self: number, total: number})[]} */
  totals(chosen) {
    const rows = this.functions.map((frame, index) => ({...frame, index, self: 0, total: 0}));
    this.inherited(chosen).forEach((total, node) => {
      if (node === 0) return;
      rows[this.frames[node]].self += chosen.weights[node];
      if (this.isOutermost[node]) rows[this.frames[node]].total += total;
    });
    return rows.filter((row) => row.total > 0);
  }

  /** The weight of the stacks with any of these functions. @param {Chosen} chosen @param {Set<number>} functions @returns {number} */
  weightUnder({weights}, functions) {
    const isUnder = new Uint8Array(weights.length);
    let sum = 0;
    for (let node = 1; node < weights.length; node++) {
      isUnder[node] = isUnder[this.parents[node]] || functions.has(this.frames[node]);
      if (isUnder[node]) sum += weights[node];
    }
    return sum;
  }

  /** What the runtime counted within a range. @param {Selection} selection */
  runtimeFigures({from, to}) {
    const sum = {allocated: 0, collections: 0, heap: 0, live: 0};
    const previous = new Map();
    for (const row of this.figures) {
      const [time, process, allocated, heap, live, collections] = row;
      const before = previous.get(process);
      previous.set(process, row);
      if (!before || (before[0] + time) / 2 < from || (before[0] + time) / 2 > to) continue;
      sum.allocated += allocated - before[2];
      sum.collections += collections - before[5];
      sum.heap = Math.max(sum.heap, heap);
      sum.live = Math.max(sum.live, live);
    }
    return sum;
  }
}

// Children are found only when they are first drawn, so the cost follows what is on the screen.
class Tree {
  /** @param {Profile} profile @param {Chosen} chosen @param {boolean} isInverted */
  constructor(profile, chosen, isInverted) {
    Object.assign(this, {profile, isInverted, weights: chosen.weights, totals: profile.inherited(chosen)});
    /** @type {Box} */
    this.root = {frame: NO_FRAME, total: chosen.total, self: 0, depth: 0, parent: null, children: null, node: 0, stacks: []};
    if (isInverted) chosen.weights.forEach((weight, node) => weight && this.root.stacks.push(node, weight));
  }

  /** @param {Box & {node: number}} box @returns {Box[]} */
  calleesOf(box) {
    const {frames, firstChildren, nextSiblings} = this.profile;
    const callees = [];
    for (let node = firstChildren[box.node]; node !== 0; node = nextSiblings[node]) {
      if (this.totals[node] === 0) continue;
      callees.push({frame: frames[node], total: this.totals[node], self: this.weights[node], depth: box.depth + 1,
        parent: box, children: null, node});
    }
    return callees;
  }

  /** `stacks` has a node and a weight in turn, for what is left of each stack. @param {Box & {stacks: number[]}} box @returns {Box[]} */
  callersOf(box) {
    const {frames, parents} = this.profile;
    const byFrame = new Map();
    for (let at = 0; at < box.stacks.length; at += 2) {
      const node = box.stacks[at];
      const weight = box.stacks[at + 1];
      let caller = byFrame.get(frames[node]);
      if (!caller) {
        caller = {frame: frames[node], total: 0, self: 0, depth: box.depth + 1, parent: box, children: null, stacks: []};
        byFrame.set(caller.frame, caller);
      }
      caller.total += weight;
      if (box.depth === 0) caller.self += weight;
      if (parents[node] !== 0) caller.stacks.push(parents[node], weight);
    }
    return [...byFrame.values()];
  }

  /** Heaviest first. @param {Box} box @returns {Box[]} */
  childrenOf(box) {
    return box.children ??= (this.isInverted ? this.callersOf(box) : this.calleesOf(box))
      .sort((a, b) => b.total - a.total || a.frame - b.frame);
  }

  /** The deepest box of this tree on the way to one of another. @param {Box} other @returns {Box} */
  counterpart(other) {
    const frames = [];
    for (let at = other; at.parent; at = at.parent) frames.push(at.frame);
    let box = this.root;
    for (const frame of frames.reverse()) {
      const child = this.childrenOf(box).find((candidate) => candidate.frame === frame);
      if (!child) break;
      box = child;
    }
    return box;
  }
}
