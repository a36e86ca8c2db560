// The Report view: the tables of `ghc-spy report` that are not of stacks or of spans.

/** The figures of these tables are of the whole page, so a row leads to all of its samples. @type {Partial<State>} */
const NOTHING_CHOSEN = {from: "", to: "", at: "", thread: "", span: "", slowest: "", search: "", focus: "", zoom: "", izoom: ""};

/** A terminal's microseconds, as the rest of the page spells them. @param {string} figure @returns {string} */
const withMicroSign = (figure) => figure.replace(/^([\d.]+) us$/, "$1 µs");

/** @param {Section} section @param {Change} change @returns {HTMLElement} */
function sectionBody({columns, rows}, change) {
  if (columns.length === 0) return wrap("ul", "", ...rows.map(({name, figures}) =>
    wrap("li", "", wrap("span", "faint", printable(name)), ": ", printable(withMicroSign(figures[0])))));
  return tableOf([["", ""], ...columns.map((title) => /** @type {[string, string]} */ ([title, "number"]))],
    rows.map(({name, figures, note, link}) => {
      const cells = [withNote(nameCell(name), note), ...figures.map((figure) => textCell(withMicroSign(figure)))];
      return link ? choosableRow(cells, name, () => change({...NOTHING_CHOSEN, ...link})) : wrap("tr", "", ...cells);
    }));
}

/** @param {Section} section @param {string} title @param {Change} change @returns {HTMLElement[]} */
function sectionElements(section, title, change) {
  const {rows, rowCount, sentences} = section;
  const rest = rowCount > rows.length ? [`and ${spell(rowCount - rows.length, "events")} more, which report --json lists`] : [];
  return rows.length + sentences.length === 0 ? [] : [wrap("section", "", create("h2", title),
    ...rows.length > 0 ? [sectionBody(section, change)] : [], ...[...rest, ...sentences].map((text) => create("p", text)))];
}

class ReportView {
  /** @param {Change} change */
  constructor(change) {
    this.change = change;
    this.event = "";
  }

  /** @param {Profile} profile */
  show({name, sections, eventSections, endings, history, end}) {
    if (name === this.event) return;
    this.event = name;
    const ended = {title: "", columns: [], rows: [], rowCount: 0, sentences: endings.map(({text}) => text)};
    // As in the report, the first of these leads, since it is of the program's own code.
    const subject = history ? `${name} at ${spellRoughMoment(history.shown, end)}` : name;
    const ofEvent = eventSections.map((section) => sectionElements(section, `${section.title} (${subject})`, this.change));
    element("report").replaceChildren(
      ...ofEvent.slice(0, 1).flat(), ...sections.flatMap((section) => sectionElements(section, section.title, this.change)),
      ...ofEvent.slice(1).flat(),
      ...endings.length > MOST_ENDINGS_IN_HEADING ? sectionElements(ended, "How the processes ended", this.change) : []);
  }
}
