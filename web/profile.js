// The recording, and the trees and totals of a selection from it.

/**
 * @typedef {{name: string, kind: string, quality: string, package: ?string, file: ?string, line: ?number}} Frame
 * @typedef {{from: number, to: number, thread: number}} Selection times in microseconds; thread -1 for all
 * @typedef {{frame: number, total: number, self: number, depth: number, parent: ?Box, stacks: Stack[], children: ?Box[]}} Box
 * @typedef {{path: number[], weight: number}} Stack
 */

const [TIME, WEIGHT, NODE, THREAD, ACTIVITY, SAMPLE_FIELDS] = [0, 1, 2, 3, 4, 5];
const ACTIVITIES = ["Haskell", "foreign", "GC", "runtime", "kernel", "waiting"];
const NO_FRAME = -1;

class Profile {
  /** @param {{description: Object, nodes: number[], samples: number[]}} data */
  constructor(data) {
    Object.assign(this, data.description);
    this.nodes = Uint32Array.from(data.nodes);
    this.samples = Float64Array.from(data.samples);
    /** @type {Map<number, number[]>} */
    this.paths = new Map();
  }

  /** The functions from the root to a node. @param {number} node @returns {number[]} */
  pathOf(node) {
    if (!this.paths.has(node)) {
      const path = [];
      for (let at = node; at !== 0; at = this.nodes[2 * at]) path.push(this.nodes[2 * at + 1]);
      this.paths.set(node, path.reverse());
    }
    return this.paths.get(node);
  }

  /** @param {Selection} selection @returns {{stacks: Stack[], count: number, total: number, activities: number[]}} */
  select({from, to, thread}) {
    const weights = new Float64Array(this.nodes.length / 2);
    const chosen = {stacks: [], count: 0, total: 0, activities: ACTIVITIES.map(() => 0)};
    const samples = this.samples;
    for (let at = 0; at < samples.length; at += SAMPLE_FIELDS) {
      if (samples[at + TIME] < from || samples[at + TIME] > to) continue;
      if (thread >= 0 && samples[at + THREAD] !== thread) continue;
      weights[samples[at + NODE]] += samples[at + WEIGHT];
      chosen.activities[samples[at + ACTIVITY]] += samples[at + WEIGHT];
      chosen.total += samples[at + WEIGHT];
      chosen.count++;
    }
    weights.forEach((weight, node) => weight && chosen.stacks.push({path: this.pathOf(node), weight}));
    return chosen;
  }

  /** A stack counts once towards a total. @param {Stack[]} stacks @returns {(Frame & {index: number, self: number, total: number})[]} */
  totals(stacks) {
    const [self, total, lastSeen] = [0, 1, 2].map(() => new Float64Array(this.functions.length));
    stacks.forEach(({path, weight}, number) => {
      self[path[path.length - 1]] += weight;
      for (const frame of path) {
        if (lastSeen[frame] !== number + 1) total[frame] += weight;
        lastSeen[frame] = number + 1;
      }
    });
    return this.functions.map((frame, index) => ({...frame, index, self: self[index], total: total[index]}))
      .filter((row) => row.total > 0);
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
  /** @param {Stack[]} stacks @param {boolean} isInverted */
  constructor(stacks, isInverted) {
    this.isInverted = isInverted;
    const total = stacks.reduce((sum, stack) => sum + stack.weight, 0);
    /** @type {Box} */
    this.root = {frame: NO_FRAME, total, self: 0, depth: 0, parent: null, stacks, children: null};
  }

  /** Heaviest first. @param {Box} box @returns {Box[]} */
  childrenOf(box) {
    if (box.children) return box.children;
    const byFrame = new Map();
    for (const stack of box.stacks) {
      const {path, weight} = stack;
      if (box.depth >= path.length) continue;
      const frame = path[this.isInverted ? path.length - 1 - box.depth : box.depth];
      let child = byFrame.get(frame);
      if (!child) {
        child = {frame, total: 0, self: 0, depth: box.depth + 1, parent: box, stacks: [], children: null};
        byFrame.set(frame, child);
      }
      child.total += weight;
      if ((this.isInverted ? 1 : path.length) === child.depth) child.self += weight;
      child.stacks.push(stack);
    }
    box.children = [...byFrame.values()].sort((a, b) => b.total - a.total || a.frame - b.frame);
    return box.children;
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
