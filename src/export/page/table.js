// Functions, modules or packages as a sortable table.

const MOST_ROWS = 400;

class FunctionTable {
  /** @param {(changes: Object) => void} change */
  constructor(change) {
    Object.assign(this, {change, table: element("table"), panel: new RowPanel(change)});
  }

  /** Each has a key to sort by, a title, a class, a row's value and its cell. @returns {Array[]} */
  columns({profile: {unit, sides, hasRetainers}, chosen}, palette, by) {
    const amount = (key) => [key, key, "share", (row) => row[key], (row) => shareCell(row[key], chosen.total, unit, key === "total" && isLowerBound(row))];
    const side = (title, key) => [title, title, "number wide-only",
      (row) => row[key], (row) => textCell(spell(row[key], unit), "number wide-only")];
    const change = (key) => [key, `${key} change`, "number", (row) => Math.abs(row[key] - row[`${key}Before`]),
      (row) => changeCell(row[`${key}Before`], row[key], unit)];
    return [
      ...sides ? [change("self"), side("before", "selfBefore"), side("after", "self"), change("total")] :
        [amount("self"), amount("total")],
      ["name", hasRetainers && by === "function" ? "object or root" : by, "", (row) => row.name, (row) => nameCell(row.name, palette.colourOf(row.frame))],
      ...by === "package" ? [] : [["package", "package", "package wide-only",
        (row) => row.frame.package ?? "", (row) => textCell(row.frame.package, "faint wide-only")]],
      ...by === "function" && !sides && this.rows.some(({frame}) => frame.file) ?
        [["file", "source", "source", (row) => row.frame.file ?? "", (row) => sourceCell(row.frame)]] : [],
    ];
  }

  /**
   * Choosing a row leaves the others in place, and with them the focus and any selected text.
   * @param {Totals} totals @param {Palette} palette @param {?Set<number>} matches @param {State} state
   */
  show(totals, palette, matches, state) {
    const by = GROUPINGS.includes(state.by) ? state.by : "function";
    const inputs = [totals, matches, by, state.sort, state.colour, isDark()];
    if (inputs.some((input, index) => input !== this.inputs?.[index])) {
      this.inputs = inputs;
      this.allRows = totals.rows(by);
      this.rows = this.allRows.filter((row) => !matches || row.functions.some((index) => matches.has(index)));
      this.paint(this.columns(totals, palette, by), state.sort);
    }
    const named = this.allRows.find(({name}) => name === state.row);
    this.current = named ?? this.rows[0];
    for (const line of this.table.tBodies[0].rows) line.ariaSelected = line.dataset.name === this.current?.name ? true : null;
    element("panel").hidden = !this.current;
    element("panel").classList.toggle("chosen", Boolean(named));
    if (this.current) this.panel.show(totals, by, this.current);
    element("details").textContent = this.rows.length > MOST_ROWS ?
      `The first ${MOST_ROWS} of ${spell(this.rows.length, "count")} ${by}s; search to see others.` :
      `Choose a row to see ${totals.profile.hasRetainers ? "what holds it, and what it holds" : "its callers and callees"}.`;
  }

  /**
   * Amounts come largest first and names by the alphabet; a "-" before the key turns that round.
   * @param {Array[]} columns @param {string} sort
   */
  paint(columns, sort) {
    const [key, , className, value] = columns.find(([own]) => own === sort.replace("-", "")) ?? columns[0];
    const isReversed = sort.startsWith("-");
    const descends = /share|number/.test(className) !== isReversed;
    this.rows.sort((a, b) => ((value(a) > value(b)) - (value(a) < value(b))) * (descends ? -1 : 1) ||
      b.total - a.total || (a.name < b.name ? -1 : 1));
    const hadFocus = this.table.tHead.contains(document.activeElement);
    this.table.tHead.rows[0].replaceChildren(...columns.map(([own, title, ownClass]) => {
      const heading = wrap("th", ownClass, button(title, () => this.change({sort: own === key && !isReversed ? `-${own}` : own})));
      heading.dataset.sort = own;
      heading.ariaSort = own !== key ? null : descends ? "descending" : "ascending";
      return heading;
    }));
    if (hadFocus) this.table.querySelector("[aria-sort] button").focus();
    this.table.tBodies[0].replaceChildren(...withTabStop(this.rows.slice(0, MOST_ROWS).map((row) =>
      choosableRow(columns.map((column) => column[4](row)), row.name, () => this.change({row: row.name})))));
  }
}
