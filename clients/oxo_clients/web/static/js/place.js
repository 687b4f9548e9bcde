// @ts-check
// A reader's place in a page: how far it is scrolled, how much of each table is loaded, and the link
// that was followed. It is kept in the history entry, so Back, Forward and a reload all find it.

import { pagedTablesIn } from "./paged_table.js";

// Browsers refuse to rewrite the history as often as they scroll.
const SAVE_DELAY_MS = 250;

/**
 * @typedef {object} Place
 * @property {number} scroll
 * @property {import("./paged_table.js").Extent[]} tables
 * @property {{ table: number, key?: string, top: number }} [row] where one row was in the window.
 *   That is still the place after rows have been added above it.
 * @property {string | null} [link]
 */

export class PlaceKeeper {
  /** @type {Element | null} The content whose place is being kept. */
  #content = null;
  /** @type {Place | undefined} */
  #place;
  #timer = 0;

  constructor() {
    history.scrollRestoration = "manual";
    addEventListener("scroll", () => this.#saveSoon());
    addEventListener("extentchange", () => this.#save());
    /** @param {Event} event */
    const onClick = ({ target }) => {
      const link = target instanceof Element && target.closest("a[href]");
      if (link) this.#save(link);
    };
    addEventListener("click", onClick, { capture: true });
  }

  /** Call this when the address changes. What is on the screen is no longer this entry's. */
  leave() {
    clearTimeout(this.#timer);
    this.#content = null;
    this.#place = history.state?.place;
  }

  /**
   * Loads the rows that this entry had. The content need not be in the page yet.
   * @param {Element} content
   */
  async loadRows(content) {
    const extents = this.#place?.tables ?? [];
    const tables = pagedTablesIn(content);
    await Promise.all(extents.map((extent, index) => tables[index]?.restore(extent)));
  }

  /**
   * Goes to this entry's place, or else to `scroll`, and keeps the place from now on.
   * @param {Element} content
   * @param {number} [scroll]
   * @returns {boolean} whether a link has been given the focus
   */
  arrive(content, scroll = 0) {
    const { tables: extents = [], row, link, scroll: saved = scroll } = this.#place ?? {};
    const tables = pagedTablesIn(content);
    for (const [index, { left }] of extents.entries()) tables[index]?.scrollSidewaysTo(left ?? 0);
    const found = row && tables[row.table]?.rows.find(({ dataset }) => dataset.row === row.key);
    scrollTo(0, found ? scrollY + found.getBoundingClientRect().top - row.top : saved);
    const links = [...(found ?? content).querySelectorAll("a")];
    const followed = link ? links.find((each) => each.getAttribute("href") === link) : undefined;
    followed?.focus({ preventScroll: true });
    this.#content = content;
    return followed !== undefined;
  }

  #saveSoon() {
    const { href } = location;
    clearTimeout(this.#timer);
    // The address changes before the page hears of it, and the place would go to the wrong entry.
    this.#timer = setTimeout(() => location.href === href && this.#save(), SAVE_DELAY_MS);
  }

  /** @param {Element} [link] */
  #save(link) {
    if (!this.#content) return;
    clearTimeout(this.#timer);
    const tables = pagedTablesIn(this.#content);
    const row = link?.closest("tr") ?? tables.map((table) => table.topRow).find(Boolean);
    /** @type {Place} */
    const place = {
      scroll: scrollY,
      tables: tables.map((table) => table.extent),
      row: row && {
        table: tables.findIndex((table) => table.element.contains(row)),
        key: row.dataset.row,
        top: row.getBoundingClientRect().top,
      },
      link: link && this.#content.contains(link) ? link.getAttribute("href") : null,
    };
    history.replaceState({ ...history.state, place }, "");
  }
}
