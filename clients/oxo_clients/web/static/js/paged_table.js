// @ts-check
// A table whose rows come a page at a time, and can be loaded again without disturbing its reader.
//
// A feed is a table whose new rows arrive at the top. While someone is reading a feed it keeps its
// last row, and grows. Otherwise it shows the latest page.

import { button, h } from "./dom.js";
import { causeOf, patch } from "./patch.js";
import { bodyRow, tableFrame, titleRow } from "./table_parts.js";
import { sentence } from "./words.js";

const MAX_REFRESHED_PAGES = 20;
const MAX_RESTORED_PAGES = 200;

/**
 * @typedef {{ next?: number | null, [field: string]: any }} Page
 *
 * @typedef {object} Source
 * @property {string} field the field of a page that holds its rows
 * @property {(offset?: number) => Page | Promise<Page>} load
 * @property {(rows: any[]) => import("./table_parts.js").Column[]} columns
 * @property {(row: any) => unknown} [keyOf] what identifies a row, if not its position
 * @property {boolean} [isFeed]
 * @property {(hasMore: boolean) => unknown} [empty] what to show in place of no rows
 * @property {(page: Page) => string} [moreLabel] the button's text after this page
 *
 * @typedef {{ rows: Map<string, unknown>, pages: number, last: Page }} Loaded
 *
 * @typedef {object} Extent how much of a table its reader needs
 * @property {number} pages
 * @property {string} [lastKey] a feed's last row
 * @property {number} [left] how far it is scrolled sideways
 */

/** @type {WeakMap<Element, PagedTable>} */
const tables = new WeakMap();

/**
 * @param {Element} root
 * @returns {PagedTable[]}
 */
export const pagedTablesIn = (root) =>
  [...root.querySelectorAll(".paged")].flatMap((element) => tables.get(element) ?? []);

export class PagedTable {
  #source;
  #head = h("thead");
  #body = h("tbody");
  #frame = tableFrame(this.#head, this.#body);
  #empty = h("div", { class: "slot" });
  #problem = h("p", { class: "problem", role: "alert" });
  #more = button("more", "Show more", () => this.#showMore(), { class: "more", hidden: true });
  #behind = h(
    "p",
    { class: "row soft", hidden: true },
    "This list is no longer kept up to date.",
    button("latest", "Start it again", () => this.#startAgain()),
  );
  /** @type {Loaded} */
  #loaded = { rows: new Map(), pages: 0, last: {} };
  /** @type {string | undefined} */
  #lastKey;
  #drawn = "";
  #isExtended = false;
  #isAnsweringClick = false;
  /** @type {Promise<unknown>} */
  #pending = Promise.resolve();

  /**
   * @param {Source} source
   * @param {Page} [first]
   */
  constructor(source, first) {
    this.#source = source;
    this.#frame.hidden = true;
    const parts = [this.#behind, this.#empty, this.#frame, this.#more, this.#problem];
    /** @type {HTMLElement} */
    this.element = h("div", { class: "paged focus-holder", tabindex: -1 }, parts);
    tables.set(this.element, this);
    if (first) this.#draw(this.#withPage(first));
  }

  /** @returns {Extent} */
  get extent() {
    if (!this.#isBeingRead()) return { pages: 1, left: this.#frame.scrollLeft };
    return { pages: this.#loaded.pages, lastKey: this.#lastKey, left: this.#frame.scrollLeft };
  }

  /** @returns {HTMLElement[]} */
  get rows() {
    return [...this.#body.children];
  }

  /** The first row in view, if those before it have been scrolled past. */
  get topRow() {
    if (this.#frame.getBoundingClientRect().top >= 0) return undefined;
    return this.rows.find((row) => row.getBoundingClientRect().bottom > 0);
  }

  /** @param {number} left */
  scrollSidewaysTo(left) {
    this.#frame.scrollLeft = left;
  }

  /**
   * Loads the rows that are shown again. It rejects if that fails.
   * @param {Page} [first] the first page, if the caller has just loaded it
   */
  refresh(first) {
    return this.#inTurn(async () => {
      if (this.#isBeingRead() && !this.#behind.hidden) return;
      let loaded = this.#withPage(first ?? (await this.#source.load()));
      const wanted = this.extent;
      if (wanted.pages <= MAX_REFRESHED_PAGES) {
        loaded = await this.#extended(loaded, wanted, MAX_REFRESHED_PAGES);
      }
      const isComplete = reaches(loaded, wanted);
      this.#keepingRowsStill(() => {
        this.#behind.hidden = isComplete;
        if (isComplete) this.#draw(loaded, wanted.lastKey);
      });
    });
  }

  /**
   * Shows as much as an earlier visit did. A failure is shown under the table.
   * @param {Extent} extent
   */
  restore(extent) {
    return this.#showingFailure(async () => {
      if (!this.#loaded.pages) return;
      const most = Math.min(extent.pages + MAX_REFRESHED_PAGES, MAX_RESTORED_PAGES);
      const loaded = await this.#extended(this.#loaded, extent, most);
      // A feed that has moved on too far starts again from its latest rows.
      if (extent.lastKey !== undefined && !reaches(loaded, extent)) return;
      this.#draw(loaded, extent.lastKey);
      this.#isExtended = extent.pages > 1;
    });
  }

  #isBeingRead() {
    const isInUse = this.element.contains(document.activeElement) || this.#body.matches(":hover");
    return this.#isExtended || isInUse || this.topRow !== undefined;
  }

  #showMore() {
    return this.#answerClick(async () => {
      const before = this.rows.length;
      const { pages } = this.#loaded;
      const loaded = await this.#extended(this.#loaded, { pages: pages + 1 }, pages + 1);
      const hadFocus = document.activeElement === this.#more;
      this.#draw(loaded);
      this.#isExtended = true;
      if (hadFocus && this.#more.hidden) {
        (this.rows[before]?.querySelector("a") ?? this.element).focus({ preventScroll: true });
      }
    });
  }

  #startAgain() {
    return this.#answerClick(async () => {
      this.#draw(this.#withPage(await this.#source.load()));
      this.#isExtended = false;
      this.#behind.hidden = true;
      this.element.focus({ preventScroll: true });
    });
  }

  /** @param {() => Promise<void>} action */
  async #answerClick(action) {
    if (this.#isAnsweringClick) return;
    this.#isAnsweringClick = true;
    await this.#showingFailure(action);
    this.#isAnsweringClick = false;
    this.element.dispatchEvent(new Event("extentchange", { bubbles: true }));
  }

  /** @param {() => Promise<void>} action */
  async #showingFailure(action) {
    try {
      await this.#inTurn(action);
      this.#problem.textContent = "";
    } catch (error) {
      this.#problem.textContent = sentence(causeOf(error));
    }
  }

  /**
   * Loads never overlap, so a slow one cannot undo a later one.
   * @param {() => Promise<void>} action
   */
  #inTurn(action) {
    const done = this.#pending.then(action, action);
    this.#pending = done;
    return done;
  }

  /**
   * @param {Loaded} start
   * @param {Extent} wanted
   * @param {number} mostPages
   */
  async #extended(start, wanted, mostPages) {
    let loaded = start;
    while (!reaches(loaded, wanted) && loaded.pages < mostPages) {
      loaded = this.#withPage(await this.#source.load(loaded.last.next ?? undefined), loaded);
    }
    return loaded;
  }

  /**
   * @param {Page} page
   * @param {Loaded} [earlier]
   * @returns {Loaded}
   */
  #withPage(page, earlier) {
    const { field, keyOf } = this.#source;
    // A row that moves down between two requests comes twice, and is kept once.
    const rows = new Map(earlier?.rows);
    for (const row of page[field]) rows.set(String(keyOf ? keyOf(row) : rows.size), row);
    return { rows, pages: (earlier?.pages ?? 0) + 1, last: page };
  }

  /**
   * @param {Loaded} loaded
   * @param {string} [lastKey] the row to stop at. Those after it wait for Show more.
   */
  #draw(loaded, lastKey) {
    const { columns, empty, isFeed, moreLabel } = this.#source;
    const all = [...loaded.rows];
    const shown = all.slice(0, all.findIndex(([key]) => key === lastKey) + 1 || all.length);
    const hasMore = Boolean(loaded.last.next) || shown.length < all.length;
    const json = JSON.stringify(shown);
    if (json !== this.#drawn) {
      const current = shown.length ? columns(shown.map(([, row]) => row)) : [];
      patch(this.#head, titleRow(current));
      patch(
        this.#body,
        shown.map(([key, row]) => bodyRow(current, row, key)),
      );
    }
    this.#drawn = json;
    this.#loaded = loaded;
    this.#lastKey = isFeed ? shown.at(-1)?.[0] : undefined;
    this.#frame.hidden = !shown.length;
    patch(this.#empty, !shown.length && empty?.(hasMore));
    patch(this.#more, moreLabel?.(loaded.last) ?? "Show more");
    this.#more.hidden = !hasMore;
  }

  /**
   * Not every browser makes up for rows that are added above those in view.
   * @param {() => void} change
   */
  #keepingRowsStill(change) {
    const row = this.#source.isFeed ? this.topRow : undefined;
    const top = row?.getBoundingClientRect().top ?? 0;
    change();
    if (row?.isConnected) scrollBy(0, row.getBoundingClientRect().top - top);
  }
}

/**
 * @param {Loaded} loaded
 * @param {Extent} extent
 */
function reaches({ rows, pages, last }, { pages: wantedPages, lastKey }) {
  return !last.next || (pages >= wantedPages && (lastKey === undefined || rows.has(lastKey)));
}
