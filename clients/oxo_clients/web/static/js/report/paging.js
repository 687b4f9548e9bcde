// @ts-check
// The web page's paged table, for rows that are all at hand.

import { pagedTable } from "../tables.js";

/**
 * @param {unknown[]} columns
 * @param {unknown[]} rows
 * @param {number} pageSize
 */
export function longTable(columns, rows, pageSize) {
  /** @param {number} offset */
  const page = (offset) => ({
    rows: rows.slice(offset, offset + pageSize),
    next: offset + pageSize < rows.length ? offset + pageSize : null,
  });
  return pagedTable(columns, page(0), "rows", page);
}
