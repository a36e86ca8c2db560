// Keeps in the address which rows are in sight, restores them from a link, and keeps the keyboard's
// focus in the view. Rows, unlike pixels, mean the same in a window of another size.

/** Milliseconds without scrolling after which the address is brought up to date. */
const SCROLL_REST = 120;

class Sight {
  /** @param {Address} address */
  constructor(address) {
    this.address = address;
    this.main = element("main");
    /** @type {HTMLElement} the view on show */
    this.view = this.main;
    this.timer = 0;
    this.main.addEventListener("scroll", () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.record(), SCROLL_REST);
    });
  }

  /** None if the view is a canvas, which counts as rows of ROW_HEIGHT. @returns {HTMLElement[]} */
  rows() { return [.../** @type {NodeListOf<HTMLElement>} */ (this.view.querySelectorAll("tbody tr"))]; }

  /** How far a row is below the titles, which stick to the top. @param {HTMLElement} row @returns {number} */
  offsetOf(row) {
    return row.getBoundingClientRect().top - this.main.getBoundingClientRect().top - (row.closest("table")?.tHead?.offsetHeight ?? 0);
  }

  /** @returns {[first: number, last: number]} */
  range() {
    const rows = this.rows();
    const {scrollTop, clientHeight} = this.main;
    if (rows.length === 0) return [Math.round(scrollTop / ROW_HEIGHT), Math.floor((scrollTop + clientHeight) / ROW_HEIGHT)];
    const {bottom} = this.main.getBoundingClientRect();
    const first = Math.max(0, rows.findIndex((row) => this.offsetOf(row) + row.offsetHeight / 2 > 0));
    return [first, Math.max(first, rows.findLastIndex((row) => row.getBoundingClientRect().top < bottom))];
  }

  record() {
    const [first, last] = this.main.scrollTop > 0 ? this.range() : [0, 0];
    if (!this.address.hasArrived) this.address.amend("shown", first > 0 ? `${first}-${last}` : "");
  }

  /** Scrolls as little as will show it. @param {HTMLElement} row */
  reveal(row) {
    const panel = element("panel");
    const isCovered = !panel.hidden && getComputedStyle(panel).position === "fixed";
    if (isCovered) element("work").scrollIntoView();
    const floor = Math.min(this.main.getBoundingClientRect().bottom, isCovered ? panel.getBoundingClientRect().top : Infinity);
    this.main.scrollTop += Math.min(this.offsetOf(row), Math.max(0, Math.ceil(row.getBoundingClientRect().bottom - floor)));
  }

  /**
   * The outlined row is brought into sight if it was in sight for whoever made the link.
   * @param {number} outlined its number, or -1 @param {() => void} reveal
   */
  restore(outlined, reveal) {
    const {shown, row, box, zoom, izoom} = this.address.state;
    const [first, last] = shown ? shown.split("-").map(Number) : [0, Infinity];
    const top = this.rows()[first];
    if (shown) this.main.scrollTop = top ? this.main.scrollTop + this.offsetOf(top) : first * ROW_HEIGHT;
    // In a narrow window the whole page scrolls, and the view starts below its foot.
    if ((shown || row || box || zoom || izoom) && this.address.faults.length === 0) element("work").scrollIntoView({block: "nearest"});
    if (outlined >= first && outlined <= last) reveal();
  }

  /**
   * A browser gives the focus to the body when its element is hidden or replaced.
   * @param {?Element} focused what had it before the page was drawn @param {HTMLElement} otherwise
   */
  keepFocus(focused, otherwise) {
    if (!(focused instanceof HTMLElement) || focused.checkVisibility() || element("panel") === document.activeElement) return;
    const heir = focused.dataset.name === undefined ? null : this.rows().find((row) => row.dataset.name === focused.dataset.name);
    if (document.activeElement === focused || document.activeElement === document.body) (heir ?? otherwise).focus({preventScroll: true});
  }
}
