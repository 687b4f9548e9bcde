// OXO's lines. The referee holds the rules; this only works out what to draw.

import { cellName, placeOf } from "./cells.js";

export const BOARD = 8;
const DIRECTIONS = [[0, 1], [1, 0], [1, 1], [1, -1]];

export const isStrike = (move) => move.includes("-");
export const endsOf = (strike) => strike.split("-").map(placeOf);
export const boardOf = ([row, column]) => `${Math.floor(row / BOARD)},${Math.floor(column / BOARD)}`;

export function cellsOf(strike) {
  const [first, last] = endsOf(strike);
  const middle = [(first[0] + last[0]) / 2, (first[1] + last[1]) / 2];
  return [first, middle, last].map((place) => cellName(...place));
}

/** The OXOs through a cell, were this symbol on it. */
export function linesThrough(rows, [row, column], symbol) {
  const markAt = ([r, c]) => (r === row && c === column ? symbol : rows[r]?.[c]);
  return DIRECTIONS.flatMap(([down, right]) => [0, 1, 2].flatMap((before) => {
    const places = [0, 1, 2].map((step) => [row + (step - before) * down, column + (step - before) * right]);
    const whole = places.map(markAt).join("") === "OXO" && boardOf(places[0]) === boardOf(places[2]);
    return whole ? [`${cellName(...places[0])}-${cellName(...places[2])}`] : [];
  }));
}

export const printedRows = (layout) =>
  layout.map((row) => row.map((cell) => (cell === "O" || cell === "X" ? cell : ".")).join(""));

export function printedLines(layout) {
  const rows = printedRows(layout);
  return rows.flatMap((marks, row) =>
    [...marks].flatMap((symbol, column) => (symbol === "X" ? linesThrough(rows, [row, column], "X") : [])));
}
