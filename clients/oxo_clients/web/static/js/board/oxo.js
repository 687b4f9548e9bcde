// @ts-check
// The board of OXO, or its four boards. Where four would be too small to read, the styles show only
// the current one, with a tab for each.

import { button, fill, h } from "../dom.js";
import { Cells, cellName, framed, line, mark, overlay, placeOf, range } from "./cells.js";
import { cellOf, cellsOf, endsOf, isStrike, symbolOf } from "./notation.js";

/** @import { Extras, Frame, OxoFrame } from "../types.js" */

const WIDTH = 8;
/** @type {Record<string, string[]>} */
const SPECIALS = { "*": ["×2", "times two"], r: ["↻", "reroll"] };

/** @param {string} cell */
function boardOf(cell) {
  const [row, column] = placeOf(cell);
  return 2 * Math.floor(row / WIDTH) + Math.floor(column / WIDTH);
}

/** @param {string[]} moves */
const cellsMarkedBy = (moves) => moves.flatMap((move) => cellOf(move) ?? []);

export class OxoBoard {
  #layout;
  #cells;
  /** @type {{ frame: HTMLElement, field: HTMLElement, lines: SVGElement, tab: HTMLElement }[]} */
  #boards;
  #current = 0;
  #shown = "";
  /** @type {{ element: HTMLElement, cell: string } | null} */
  #choice = null;

  /**
   * @param {string[][]} layout
   * @param {(cell: string) => void} [onClick]
   */
  constructor(layout, onClick) {
    this.#layout = layout;
    this.#cells = new Cells(layout.length, onClick);
    this.#boards = range((layout.length / WIDTH) ** 2).map((board) => this.#makeBoard(board));
    const hasFour = this.#boards.length > 1;
    const tabs = this.#boards.map(({ tab }) => tab);
    this.element = h(
      "div",
      { class: ["sheet", hasFour && "four"], role: "group", "aria-label": "The board" },
      hasFour && h("div", { class: "board-tabs", "data-repeatable": true }, tabs),
      this.#boards.map(({ frame }) => frame),
    );
    this.#turnTo(0);
  }

  /**
   * @param {Frame} frame
   * @param {Extras} extras
   */
  show(frame, { isActing, offered = [], gains = {}, hidesOxos, suggested = [] } = {}) {
    const { ply, rows, latest, struck, ...rest } = /** @type {OxoFrame} */ (frame);
    const unstruck = hidesOxos ? [] : rest.unstruck;
    const strikable = new Set(unstruck.flatMap(cellsOf));
    /** @type {Map<string, number>} the most OXOs that a mark on each offered cell would make */
    const offers = new Map();
    for (const move of offered) {
      const cell = cellOf(move) ?? "";
      offers.set(cell, Math.max(offers.get(cell) ?? 0, gains[move] ?? 0));
    }
    this.element.classList.toggle("acting", Boolean(isActing));
    this.#cells.paint(
      (/** @type {string} */ name, /** @type {number} */ row, /** @type {number} */ column) => {
        const symbol = rows[row][column].replace(".", "");
        const suggestion = suggested.find((move) => cellOf(move) === name);
        const [kinds, words, content] = symbol
          ? markedCell(symbol, latest.includes(name), strikable.has(name))
          : freeCell(this.#layout[row][column], offers.get(name), suggestion);
        const choice = suggestion && `best's choice for ${symbolOf(suggestion)}`;
        const description = [...words, choice].filter(Boolean).join(", ");
        return [[...kinds, suggestion && "suggested"], description, content];
      },
    );
    this.#drawLines([
      ...unstruck.map((strike) => [strike, "unstruck"]),
      ...suggested.filter(isStrike).map((strike) => [strike, "suggested"]),
      ...struck.map(([strike, seat]) => [strike, seat === null ? "printed" : `seat${seat}`]),
    ]);

    // A suggestion that arrives late must not take away a board or a symbol that is being chosen.
    const shown = JSON.stringify([ply, rows, isActing, offered, hidesOxos]);
    if (shown === this.#shown) return;
    this.#shown = shown;
    this.#dismissChoice();
    const scoring = [...offers].filter(([, gain]) => gain > 0).map(([cell]) => cell);
    const toStrike = isActing ? [...strikable] : [];
    this.#labelTabs([...offers.keys()], [...toStrike, ...scoring], latest);
    this.#follow([
      toStrike,
      scoring,
      cellsMarkedBy(suggested),
      [...offers.keys()],
      latest.slice(-1),
    ]);
  }

  /**
   * Asks, over a cell, which symbol goes there.
   * @param {string} cell
   * @param {(symbol: string) => void} onChoice
   */
  chooseSymbol(cell, onChoice) {
    /** @param {string} key a symbol, or any other key to choose none */
    const choose = (key) => {
      this.#dismissChoice();
      if (key === "O" || key === "X") onChoice(key);
    };
    /** @param {KeyboardEvent} event */
    const onkeydown = ({ key }) => /^(o|x|escape)$/i.test(key) && choose(key.toUpperCase());
    this.#dismissChoice();
    const buttons = ["O", "X"].map((symbol) =>
      button(symbol, mark(symbol), () => choose(symbol), { "aria-label": `Place ${symbol}` }),
    );
    const attributes = { class: "symbol-choice", role: "group", onkeydown };
    const element = h("div", { ...attributes, "aria-label": `Symbol for ${cell}` }, buttons);
    const [top, left] = placeOf(cell).map((index) => `${(100 * ((index % WIDTH) + 0.5)) / WIDTH}%`);
    element.style.left = `clamp(3.5rem, ${left}, 100% - 3.5rem)`;
    element.style.top = `clamp(1.8rem, ${top}, 100% - 1.8rem)`;
    this.#boards[boardOf(cell)].field.append(element);
    this.#choice = { element, cell };
    buttons[0].focus();
  }

  #dismissChoice() {
    const choice = this.#choice;
    if (choice?.element.contains(document.activeElement)) this.#cells.get(choice.cell).focus();
    choice?.element.remove();
    this.#choice = null;
  }

  /** @param {number} board */
  #makeBoard(board) {
    const [top, left] = [WIDTH * Math.floor(board / 2), WIDTH * (board % 2)];
    const cells = range(WIDTH, top).map((row) =>
      range(WIDTH, left).map((column) => this.#cells.get(cellName(row, column))),
    );
    const lines = overlay(WIDTH);
    const turnHere = () => this.#turnTo(board);
    const field = h("div", { class: "field-of-play oxo", onfocusin: turnHere }, cells, lines);
    const frame = framed(field, WIDTH, top, left);
    const letter = "ABCD"[board];
    if (this.#layout.length > WIDTH) frame.prepend(h("b", { class: "board-letter" }, letter));
    return { frame, field, lines, tab: button(`board ${letter}`, letter, turnHere) };
  }

  /** @param {number} board */
  #turnTo(board) {
    this.#current = board;
    for (const [index, { frame, tab }] of this.#boards.entries()) {
      frame.classList.toggle("current", index === board);
      tab.ariaPressed = String(index === board);
    }
  }

  /** @param {string[][]} groups cells that should be in view, with the most pressing group first */
  #follow(groups) {
    const boards = groups.find((cells) => cells.length > 0)?.map(boardOf) ?? [this.#current];
    if (!boards.includes(this.#current)) this.#turnTo(boards[0]);
  }

  /**
   * @param {string[]} playable
   * @param {string[]} scoring
   * @param {string[]} latest
   */
  #labelTabs(playable, scoring, latest) {
    for (const [board, { tab }] of this.#boards.entries()) {
      const [choices, scores, news] = [playable, scoring, latest].map(
        (cells) => cells.filter((cell) => boardOf(cell) === board).length,
      );
      const letter = "ABCD"[board];
      const facts = [choices && `${choices} playable`, scores && "scores", news && "just marked"];
      tab.ariaLabel = [`Board ${letter}`, ...facts].filter(Boolean).join(", ");
      tab.classList.toggle("last", news > 0);
      const badge = `${choices || ""}${scores ? "+" : ""}`;
      fill(tab, letter, badge && h("span", { class: "count" }, badge));
    }
  }

  /** @param {string[][]} strikes each with the class of its line */
  #drawLines(strikes) {
    for (const [board, { lines }] of this.#boards.entries()) {
      const here = strikes.filter(([strike]) => boardOf(cellsOf(strike)[0]) === board);
      const drawn = here.map(([strike, kind]) => {
        const [from, to] = endsOf(strike);
        return line([from[0] % WIDTH, from[1] % WIDTH], [to[0] % WIDTH, to[1] % WIDTH], kind);
      });
      fill(lines, drawn);
    }
  }
}

/** @typedef {[classes: unknown[], words: unknown[], content: () => unknown]} Look */

/**
 * @param {string} symbol
 * @param {boolean} isLatest
 * @param {boolean} isStrikable
 * @returns {Look}
 */
const markedCell = (symbol, isLatest, isStrikable) => [
  [isLatest && "last", isStrikable && "strikable"],
  [symbol, isStrikable && "in an unstruck OXO"],
  () => mark(symbol),
];

/**
 * @param {string} printed
 * @param {number | undefined} gain how many OXOs its mark would make, if it is on offer
 * @param {string | undefined} suggestion
 * @returns {Look}
 */
function freeCell(printed, gain, suggestion) {
  const digits = printed.replace(/\D/, "");
  const [badge, special] = SPECIALS[printed.slice(-1)] ?? [];
  const isOffered = gain !== undefined;
  const shows = `shows ${[...digits].join(" ")}`;
  return [
    [isOffered && "legal", special && "special"],
    [shows, special, isOffered && "playable", gain && `makes ${gain} OXO`],
    () => [
      suggestion
        ? mark(symbolOf(suggestion))
        : h("span", { class: ["digits", digits.length > 1 && "several"] }, digits),
      badge && h("span", { class: "badge" }, badge),
      gain && h("span", { class: "gain" }, `+${gain}`),
    ],
  ];
}
