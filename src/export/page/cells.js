// The pieces that all of the page's tables are made of.

/** @param {string} tag @param {string} className @param {(Node | string)[]} children @returns {HTMLElement} */
function wrap(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} text @param {() => void} action @returns {HTMLElement} */
function button(text, action) {
  const made = create("button", text);
  made.addEventListener("click", action);
  return made;
}

/** @param {string} text @param {string} [className] @returns {HTMLElement} */
const textCell = (text, className = "number") => wrap("td", className, printable(text));

/**
 * A share, the amount itself, and a bar behind them.
 * @param {number} weight @param {number} whole @param {Unit} unit @param {boolean} [isAtLeast] @returns {HTMLElement}
 */
function shareCell(weight, whole, unit, isAtLeast) {
  const cell = wrap("td", "share", create("span", (isAtLeast ? "≥" : "") + percent(weight, whole)), " ", wrap("span", "amount", spell(weight, unit)));
  if (isAtLeast) cell.title = "This rests on callers that were inferred from continuations, and may be more.";
  cell.style.setProperty("--share", percent(weight, whole));
  return cell;
}

/** @param {number} before @param {number} after @param {Unit} unit @returns {string} */
function spellChange(before, after, unit) {
  return after === before ? "0" : (after > before ? "+" : "-") + spell(Math.abs(after - before), unit);
}

/** @param {number} before @param {number} after @param {Unit} unit @returns {HTMLElement} */
function changeCell(before, after, unit) {
  return textCell(spellChange(before, after, unit), `number ${after > before ? "grew" : after < before ? "shrank" : ""}`);
}

/** A long name wraps, by preference after a dot. @param {string} name @param {?string} [colour] @returns {HTMLElement} */
function nameCell(name, colour) {
  const parts = printable(name).split(/(?<=\w\.)/).flatMap((part) => [part, document.createElement("wbr")]);
  const cell = wrap("td", colour ? "named coloured" : "named", ...parts);
  if (colour) cell.style.setProperty("--swatch", colour);
  return cell;
}

/** @param {HTMLElement} cell @param {string} note may be empty @returns {HTMLElement} the cell, with that below its text */
function withNote(cell, note) {
  if (note) cell.append(wrap("div", "faint", printable(note)));
  return cell;
}

/** The folders give way first, so that the line number is always in sight. @param {Frame} frame @returns {HTMLElement} */
function sourceCell(frame) {
  const source = printable(sourceOf(frame));
  const cut = source.lastIndexOf("/") + 1;
  const cell = wrap("td", "faint source",
    wrap("div", "", wrap("span", "folders", source.slice(0, cut)), wrap("span", "file", source.slice(cut))));
  cell.title = source;
  return cell;
}

/**
 * A row that a click or Enter chooses. Dragging over its text only selects the text.
 * @param {HTMLElement[]} cells @param {string} name @param {() => void} choose @returns {HTMLElement}
 */
function choosableRow(cells, name, choose) {
  const row = wrap("tr", "choosable", ...cells);
  row.tabIndex = -1;
  row.dataset.name = name;
  row.addEventListener("click", () => {
    const selected = getSelection();
    if (!selected || selected.isCollapsed || !selected.containsNode(row, true)) choose();
  });
  row.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    choose();
  });
  return row;
}

/** Tab stops at a table's first row, and the arrow keys go on from there. @param {HTMLElement[]} rows @returns {HTMLElement[]} */
function withTabStop(rows) {
  rows.find((row) => row.matches(".choosable"))?.setAttribute("tabindex", "0");
  return rows;
}

/** @param {[title: string, className: string][]} columns @param {HTMLElement[]} rows @returns {HTMLElement} */
function tableOf(columns, rows) {
  return wrap("table", "",
    wrap("thead", "", wrap("tr", "", ...columns.map(([title, className]) => wrap("th", className, title)))),
    wrap("tbody", "", ...withTabStop(rows)));
}

/**
 * Moves among the rows of `view`, or of the panel's table that has the focus.
 * @param {KeyboardEvent} event @param {HTMLElement} view @returns {?HTMLElement} the row that it reached
 */
function moveAmongRows(event, view) {
  const step = {ArrowDown: 1, ArrowUp: -1, PageDown: 15, PageUp: -15, End: Infinity, Home: -Infinity}[event.key];
  const current = document.activeElement?.closest("tr.choosable") ?? view.querySelector("tr[aria-selected]");
  const rows = [...(current && !view.contains(current) ? current.parentElement ?? view : view).querySelectorAll("tr.choosable")];
  if (!step || rows.length === 0) return null;
  event.preventDefault();
  const position = current ? rows.indexOf(current) + step : 0;
  const row = /** @type {HTMLElement} */ (rows[Math.max(0, Math.min(position, rows.length - 1))]);
  row.focus();
  return row;
}

/** Through the copy event, since navigator.clipboard is missing from a page served by plain HTTP. @param {string} text */
function copyText(text) {
  /** @param {ClipboardEvent} event */
  const supply = (event) => {
    event.clipboardData?.setData("text/plain", printable(text));
    event.preventDefault();
  };
  document.addEventListener("copy", supply);
  element("copied").textContent = document.execCommand("copy") ? "copied" : "select the name to copy it";
  document.removeEventListener("copy", supply);
  setTimeout(() => element("copied").replaceChildren(), 2000);
}
