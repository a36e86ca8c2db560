// Functions as a sortable table.

const MOST_ROWS = 400;

class FunctionTable {
  /** @param {Profile} profile @param {Palette} palette @param {(frame: Frame) => void} choose */
  constructor(profile, palette, choose) {
    Object.assign(this, {profile, palette, choose, table: element("table"), key: "self", descends: true});
    for (const heading of this.table.querySelectorAll("th")) {
      heading.addEventListener("click", () => {
        const key = heading.dataset.sort;
        this.descends = key === this.key ? !this.descends : key === "self" || key === "total";
        this.key = key;
        this.paint();
      });
    }
  }

  /** @param {Chosen} chosen @param {?Set<number>} matches */
  show(chosen, matches) {
    this.rows = this.profile.totals(chosen).filter((row) => !matches || matches.has(row.index));
    this.total = chosen.total;
    this.paint();
  }

  /** @param {Frame & {self: number, total: number}} row @returns {HTMLElement} */
  rowOf(row) {
    const amount = (weight) => create("td",
      `${percent(weight, this.total).padStart(6)}   ${spell(weight, this.profile.unit)}`,
      {"--share": percent(weight, this.total)});
    const name = create("td", row.name, {"--swatch": this.palette.colourOf(row)});
    name.className = "named";
    name.title = printable(row.name);
    const notes = [row.package, sourceOf(row)].map((text) => Object.assign(create("td", text), {className: "faint"}));
    const line = Object.assign(create("tr", ""), {tabIndex: 0});
    line.append(amount(row.self), amount(row.total), name, ...notes);
    line.addEventListener("click", () => this.choose(row));
    line.addEventListener("keydown", (event) => event.key === "Enter" && this.choose(row));
    return line;
  }

  paint() {
    const value = (row) => row[this.key] ?? "";
    this.rows.sort((a, b) => ((value(a) > value(b)) - (value(a) < value(b))) * (this.descends ? -1 : 1) || b.total - a.total);
    for (const heading of this.table.querySelectorAll("th"))
      heading.ariaSort = heading.dataset.sort !== this.key ? null : this.descends ? "descending" : "ascending";
    this.table.tBodies[0].replaceChildren(...this.rows.slice(0, MOST_ROWS).map((row) => this.rowOf(row)));
    element("details").textContent = this.rows.length > MOST_ROWS ?
      `The first ${MOST_ROWS} of ${spell(this.rows.length, "count")} functions; search to see others.` :
      "Choose a row to find it in the flame graph.";
  }
}
