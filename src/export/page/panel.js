// The panel beside the table: the callers, callees and source lines of the chosen row.

const MOST_PANEL_ROWS = 30;

class RowPanel {
  /** @param {Change} change */
  constructor(change) {
    this.change = change;
    this.panel = element("panel");
  }

  /** @param {Totals} totals @param {Grouping} grouping @param {Row} row */
  show(totals, grouping, row) {
    const focus = `${grouping}:${row.name}`;
    const functions = new Set(row.functions);
    const isFunction = grouping === "function";
    const parts = isFunction ? this.lines(totals, functions) : this.neighbours("Functions", totals, "function",
      totals.rows("function").filter((inner) => functions.has(inner.functions[0])));
    const place = [row.frame.package !== row.name && row.frame.package, sourceOf(row.frame)];
    const {hasRetainers, sides} = totals.profile;
    // Code that is on only one side of a difference has no width on the other.
    const from = {focus, zoom: "", izoom: "", ...sides && !(row.total && row.totalBefore) ? {side: row.total ? "after" : "before"} : {}};
    const hadFocus = this.panel.contains(document.activeElement);
    this.panel.replaceChildren(
      create("h2", row.name),
      wrap("p", "faint", isFunction ? printable(place.filter(Boolean).join("  ·  ")) : grouping),
      wrap("p", "controls",
        button("Flame graph from here", () => this.change({view: "flame", ...from})),
        button("Paths to here", () => this.change({view: "inverted", ...from})),
        button("Copy name", () => copyText(row.name)),
        Object.assign(button("Close", () => this.change({row: ""})), {className: "narrow-only"})),
      ...this.neighbours(hasRetainers ? "Holders" : "Callers", totals, grouping, totals.callers(grouping, row.name)),
      ...this.neighbours(hasRetainers ? "Contents" : "Callees", totals, grouping, totals.callees(grouping, row.name)),
      ...parts);
    this.panel.scrollTop = 0;
    if (hadFocus) this.panel.focus();
  }

  /** @param {string} title @param {Totals} totals @param {Grouping} by @param {Row[]} rows @returns {HTMLElement[]} */
  neighbours(title, {profile, chosen}, by, rows) {
    if (profile.sides) rows.sort((a, b) => Math.abs(b.total - b.totalBefore) - Math.abs(a.total - a.totalBefore));
    const table = tableOf([profile.sides ? ["change", "number"] : ["total", "share"], [title, ""]],
      rows.slice(0, MOST_PANEL_ROWS).map((row) => choosableRow([
      profile.sides ? differenceCell(profile, row.totalBefore, row.total) : shareCell(row.total, chosen.total, profile.unit, isLowerBound(row)),
      nameCell(row.name),
    ], row.name, () => this.change({by, row: row.name}))));
    table.id = title.toLowerCase();
    return rows.length > 0 ? [table, ...RowPanel.rest(rows.length)] : [wrap("p", "faint", `No ${table.id}.`)];
  }

  /** @param {Totals} totals @param {FunctionSet} functions @returns {HTMLElement[]} */
  lines(totals, functions) {
    const {profile: {files, unit, sides}, chosen} = totals;
    const lines = sides ? [] : totals.lines(functions);
    if (lines.length === 0) return [];
    const shown = lines.slice(0, MOST_PANEL_ROWS)
      .sort((a, b) => Number(a.site[1]) - Number(b.site[1]) || Number(a.site[2]) - Number(b.site[2]));
    const table = tableOf([["self", "share"], ["total", "share"], ["Source lines", ""]],
      shown.map(({site: [, file = 0, line, text], self, total}) => wrap("tr", "",
        shareCell(self, chosen.total, unit), shareCell(total, chosen.total, unit),
        wrap("td", "named", wrap("div", "faint", printable(`${files[file]?.split("/").at(-1)}:${line}`)), printable(text ?? "")))));
    table.id = "lines";
    return [table, ...RowPanel.rest(lines.length)];
  }

  /** @param {number} count @returns {HTMLElement[]} */
  static rest(count) {
    return count > MOST_PANEL_ROWS ? [wrap("p", "faint", `and ${spell(count - MOST_PANEL_ROWS, "events")} lesser ones`)] : [];
  }
}
