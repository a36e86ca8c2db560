// The flame graph, root at the top. Only the rows in view are painted.

const ROW_HEIGHT = 19;
const NARROWEST_BOX = 0.7;
const MATCH_COLOUR = "#e040c0";

class FlameGraph {
  /** @param {(changes: Object) => void} change */
  constructor(change) {
    Object.assign(this, {change, canvas: element("flame"), scroller: element("main")});
    /** @type {?Set<number>} */
    this.matches = null;
    /** @type {{box: Box, x: number, width: number}[][]} */
    this.rows = [];
    this.scroller.addEventListener("scroll", () => this.canvas.offsetParent && this.paint());
    // A tap zooms, and a tooltip would then cover boxes that it is not about.
    this.canvas.addEventListener("pointermove", (event) => event.pointerType === "touch" || this.hover(event));
    this.canvas.addEventListener("mouseleave", (event) => showTooltip(event, null));
    this.canvas.addEventListener("click", (event) => this.zoomTo(this.boxAt(event) ?? this.zoomed));
  }

  /**
   * Zooms as far as the tree has the path. Unless a box is named, the widest match has the outline.
   * @param {Tree} tree @param {Palette} palette @param {string} path @param {string} outlined
   */
  show(tree, palette, path, outlined) {
    const isAlike = this.tree?.isInverted === tree.isInverted && this.path === path;
    const earlier = this.current && Tree.pathOf(this.current);
    Object.assign(this, {tree, palette, path, profile: tree.profile, zoomed: tree.boxOn(path)});
    this.layOut();
    this.current = outlined ? tree.boxOn(outlined) : this.widestMatch() ?? this.zoomed;
    if (!isAlike) this.scroller.scrollTop = (this.zoomed.depth - 2) * ROW_HEIGHT;
    if (!isAlike || earlier !== Tree.pathOf(this.current)) this.moveTo(this.current);
    this.paint();
  }

  /** @param {Box} box */
  zoomTo(box) {
    const path = Tree.pathOf(box);
    this.change({[this.tree.isInverted ? "izoom" : "zoom"]: path, box: this.matches ? path || "all" : ""});
  }

  /** @returns {?Box} */
  widestMatch() {
    const boxes = this.matches ? this.rows.flat().map(({box}) => box).filter((box) => this.matches.has(box.frame)) : [];
    return boxes.reduce((widest, box) => widest?.total >= box.total ? widest : box, null);
  }

  /** @param {Box} box */
  moveTo(box) {
    this.current = box;
    const y = box.depth * ROW_HEIGHT;
    const {scrollTop, clientHeight} = this.scroller;
    this.scroller.scrollTop = Math.min(y, Math.max(scrollTop, y + 2 * ROW_HEIGHT - clientHeight));
  }

  layOut() {
    const width = this.canvas.clientWidth;
    const scale = width / (this.zoomed.total || 1);
    this.rows = [];
    for (let box = this.zoomed; box; box = box.parent) this.rows[box.depth] = [{box, x: 0, width}];
    for (let depth = this.zoomed.depth; this.rows[depth].length > 0; depth++) {
      const next = this.rows[depth + 1] = [];
      for (let {box, x} of this.rows[depth]) {
        for (const child of this.tree.childrenOf(box)) {
          if (child.total * scale < NARROWEST_BOX) break;
          next.push({box: child, x, width: child.total * scale});
          x += child.total * scale;
        }
      }
    }
    const visible = this.scroller.clientHeight;
    element("flame-height").style.height = `${Math.max(this.rows.length * ROW_HEIGHT, visible)}px`;
    this.canvas.style.height = `${visible}px`;
  }

  /** @param {Box} box @returns {Partial<Frame>} */
  frameOf(box) {
    return box.frame === NO_FRAME ? {name: "all"} : this.profile.functions[box.frame];
  }

  /** A Haskell name gives up its tag, then its module, then its end. @param {Partial<Frame>} frame @param {number} room @returns {string} */
  static labelOf(frame, room) {
    const spellings = [printable(frame.name)];
    if (frame.kind === "haskell") {
      const plain = spellings[0].replace(/private \w+, /, "").replace(/ \((local code|private \w+|instance .*)\)$/, "");
      const user = / \(under (.*)\)$/.exec(plain)?.[1];
      spellings.push(plain, user ? `(${user})` : plain.replace(/^~?([A-Z][\w']*\.)+(?=.)/, ""));
    }
    return spellings.find((spelling) => spelling.length <= room) ?? `${spellings.at(-1).slice(0, room - 1)}…`;
  }

  paint() {
    const context = freshContext(this.canvas);
    const ink = themeColour("--ink");
    const characterWidth = context.measureText("m").width;
    const top = this.scroller.scrollTop;
    const first = Math.floor(top / ROW_HEIGHT);
    for (const row of this.rows.slice(first, first + 2 + this.canvas.clientHeight / ROW_HEIGHT)) {
      for (const {box, x, width} of row) {
        const y = box.depth * ROW_HEIGHT - top + 1;
        const frame = this.frameOf(box);
        const isMatch = this.matches?.has(box.frame);
        context.globalAlpha = (this.matches && !isMatch) || box.depth < this.zoomed.depth ? 0.5 : 1;
        context.fillStyle = isMatch ? MATCH_COLOUR :
          this.sidesOf ? colourOfDifference(this.profile, ...this.sidesOf(box)) : this.palette.colourOf(frame);
        context.fillRect(x, y, Math.max(width - 1, 0.5), ROW_HEIGHT - 1);
        context.fillStyle = context.strokeStyle = ink;
        for (let dash = 0; frame.inferred && dash < width - 2; dash += 6)
          context.fillRect(x + dash, y, Math.min(3, width - 1 - dash), 1);
        if (box === this.current) context.strokeRect(x + 0.5, y + 0.5, Math.max(width - 2, 1), ROW_HEIGHT - 2);
        const room = Math.floor((width - 7) / characterWidth);
        if (room < 3) continue;
        context.fillText(FlameGraph.labelOf(frame, room), x + 3, y + ROW_HEIGHT / 2, width - 6);
      }
    }
    element("details").textContent = this.describe(this.current).filter(Boolean).map(printable).join("  ·  ");
  }

  /** @param {Box} box @returns {string[]} */
  describe(box) {
    const frame = this.frameOf(box);
    const amount = (weight) => `${spell(weight, this.profile.unit)} (${percent(weight, this.tree.whole)})`;
    const doubt = {guessed: "module guessed", module: "only the module is known", unknown: "no name",
      private: "a function that its module does not export"}[frame.quality];
    const {isInverted, focus} = this.tree;
    const [before, after] = this.sidesOf?.(box) ?? [];
    const measure = isInverted && !focus && box.depth > 0 ? "self" : "total";
    let start = box;
    while (isInverted && start.depth > 1) start = start.parent;
    const weight = this.sidesOf ? `${spell(before, this.profile.unit)} before, ${spell(after, this.profile.unit)} after ` +
      `(${spellChange(before, after, this.profile.unit)}${mayBeNoise(this.profile, before, after) ? ", which may be noise" : ""})` : amount(box.total);
    const {name} = this.frameOf(start);
    return [frame.name, start !== box ? `${weight} of ${this.profile.hasRetainers ? `${name} is held` : `the ${measure} of ${name} came`} this way` :
      `${measure} ${frame.inferred && !this.sidesOf ? "at least " : ""}${weight}${isInverted || this.sidesOf ? "" : `, self ${amount(box.self)}`}`,
      [frame.package !== frame.name && frame.package, doubt, frame.inferred && "inferred from a continuation"].filter(Boolean).join(", "), sourceOf(frame)];
  }

  /** @param {MouseEvent} event @returns {?Box} */
  boxAt(event) {
    const row = this.rows[Math.floor((event.offsetY + this.scroller.scrollTop) / ROW_HEIGHT)];
    return row?.find(({x, width}) => event.offsetX >= x && event.offsetX < x + width)?.box;
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const box = this.boxAt(event);
    const [title, ...lines] = box ? this.describe(box) : [];
    showTooltip(event, title, lines);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const {current, rows} = this;
    const position = rows[current.depth]?.findIndex(({box}) => box === current);
    const moves = {
      ArrowUp: () => current.parent,
      ArrowDown: () => rows[current.depth + 1]?.find(({box}) => box.parent === current)?.box,
      ArrowLeft: () => rows[current.depth]?.[position - 1]?.box,
      ArrowRight: () => rows[current.depth]?.[position + 1]?.box,
      Enter: () => this.zoomTo(current),
      Backspace: () => this.zoomTo(this.zoomed.parent ?? this.zoomed),
      Escape: () => this.path || !this.hasFocus ? this.zoomTo(this.tree.root) : this.change({focus: ""}),
    };
    if (!(event.key in moves)) return;
    event.preventDefault();
    const box = moves[event.key]();
    if (box) this.change({box: Tree.pathOf(box) || "all"}, "box");
  }
}
