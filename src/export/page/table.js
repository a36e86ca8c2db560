// Functions, modules or packages as a sortable table.

const MOST_ROWS = 400;

class FunctionTable {
  /** @param {(changes: Object) => void} change */
  constructor(change) {
    Object.assign(this, {change, table: element("table"), panel: new RowPanel(change)});
  }

  /** Each has a key to sort by, a title, a class, a row's value and its cell. @returns {Array[]} */
  columns({profile, chosen}, palette, by, sort) {
    const {unit, sides, hasRetainers} = profile;
    const amount = (key) => [key, key, "share", (row) => row[key], (row) => shareCell(row[key], chosen.total, unit, key === "total" && isLowerBound(row))];
    const side = (title, key) => [title, title, "number", (row) => row[key], (row) => textCell(spell(row[key], unit))];
    const change = (key) => [key, `${key} change`, "number", (row) => (sort ? Number : Math.abs)(row[key] - row[`${key}Before`]),
      (row) => differenceCell(profile, row[`${key}Before`], row[key])];
    return [
      ...sides ? [change("self"), side("before", "selfBefore"), side("after", "self"), change("total")] :
        [amount("self"), amount("total")],
      ["name", hasRetainers && by === "function" ? "object or root" : by, "name", (row) => row.name, (row) => nameCell(row.name, palette.colourOf(row.frame))],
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
    const by = state.by;
    const inputs = [totals, matches, by, state.sort, state.colour, isDark()];
    if (inputs.some((input, index) => input !== this.inputs?.[index])) {
      this.inputs = inputs;
      this.allRows = totals.rows(by);
      this.rows = this.allRows.filter((row) => !matches || row.functions.some((index) => matches.has(index)));
      this.paint(this.shownColumns = this.columns(totals, palette, by, state.sort), state.sort, Boolean(totals.profile.sides));
    }
    const named = this.allRows.find(({name}) => name === state.row);
    this.current = named ?? this.rows[0];
    // The chosen row has a line even if it is past the last, or the search leaves it out.
    if (this.extra?.dataset.name !== named?.name) this.extra?.remove();
    const lineOfCurrent = () => [...this.table.tBodies[0].rows].find((line) => line.dataset.name === this.current?.name);
    if (named && !lineOfCurrent()) this.table.tBodies[0].append(this.extra = this.lineOf(named));
    this.line = lineOfCurrent();
    for (const line of this.table.tBodies[0].rows) line.ariaSelected = line === this.line ? true : null;
    element("panel").hidden = !this.current;
    element("panel").classList.toggle("chosen", Boolean(named));
    if (this.current) this.panel.show(totals, by, this.current);
    element("details").textContent = this.rows.length > MOST_ROWS ?
      `The first ${MOST_ROWS} of ${spell(this.rows.length, "count")} ${by}s; search to see others.` :
      `Choose a row to see ${totals.profile.hasRetainers ? "what holds it, and what it holds" : "its callers and callees"}.`;
    if (totals.profile.sides) element("details").textContent += " A change in brackets may be noise.";
  }

  /** @param {Row} row @returns {HTMLElement} */
  lineOf(row) {
    return choosableRow(this.shownColumns.map((column) => column[4](row)), row.name, () => this.change({row: row.name}));
  }

  /**
   * Amounts come largest first and names by the alphabet; a "-" before the key turns that round.
   * A difference starts with the greatest changes either way, which is no column's order.
   * @param {Array[]} columns @param {string} sort @param {boolean} isDifference
   */
  paint(columns, sort, isDifference) {
    const [key, , className, value] = columns.find(([own]) => own === sort.replace("-", "")) ?? columns[0];
    const isReversed = sort.startsWith("-");
    const descends = /share|number/.test(className) !== isReversed;
    this.rows.sort((a, b) => ((value(a) > value(b)) - (value(a) < value(b))) * (descends ? -1 : 1) ||
      b.total - a.total || (a.name < b.name ? -1 : 1));
    const sorted = isDifference && !sort ? null : key;
    const hadFocus = this.table.tHead.contains(document.activeElement);
    this.table.tHead.rows[0].replaceChildren(...columns.map(([own, title, ownClass]) => {
      const heading = wrap("th", ownClass, button(title, () => this.change({sort: own === sorted && !isReversed ? `-${own}` : own})));
      heading.dataset.sort = own;
      heading.ariaSort = own !== sorted ? null : descends ? "descending" : "ascending";
      return heading;
    }));
    if (hadFocus) this.table.querySelector("[aria-sort] button")?.focus();
    this.table.tBodies[0].replaceChildren(...withTabStop(this.rows.slice(0, MOST_ROWS).map((row) => this.lineOf(row))));
  }
}
