// The board of OXO, or its four boards.

import { button, fill, h } from "../dom.js";
import { Cells, cellName, framed, line, mark, overlay, placeOf, range } from "./cells.js";
import { BOARD, boardOf, cellsOf, endsOf, isStrike, linesThrough, printedLines } from "./lines.js";
import { turnsOf } from "./moves.js";

const SPECIALS = { "*": ["×2", "times two"], r: ["↻", "reroll"] };
const cellOf = (move) => move.split("@")[1];

export class OxoBoard {
  #cells;
  #game;
  #fields = new Map();
  #choice = null;

  constructor(game, onClick) {
    const size = game.layout.length;
    this.#game = game;
    this.#cells = new Cells(size, onClick);
    const corners = range(size / BOARD).map((index) => index * BOARD);
    const boards = corners.flatMap((top) => corners.map((left) => {
      const cells = range(BOARD, top).map((row) =>
        range(BOARD, left).map((column) => this.#cells.get(cellName(row, column))));
      const field = h("div", { class: "field-of-play oxo" }, cells, overlay(BOARD));
      this.#fields.set(boardOf([top, left]), field);
      return framed(field, BOARD, top, left);
    }));
    const kind = ["sheet", size > BOARD && "four"];
    this.element = h("div", { class: kind, role: "group", "aria-label": "The board" }, boards);
  }

  /** `offered` are the marks to point out; with `pointOut`, so are OXOs and what would make one. */
  show({ state, moves, acting, offered = [], pointOut = true }) {
    const turns = turnsOf(this.#game, moves);
    const latest = new Set(turns.findLast((turn) => turn.moves.some(cellOf))?.moves.map(cellOf));
    const unstruck = pointOut ? state.unstruck : [];
    const strikable = new Set(unstruck.flatMap(cellsOf));
    const offers = Map.groupBy(offered, cellOf);
    this.dismissChoice();
    this.element.classList.toggle("acting", Boolean(acting));
    this.#cells.paint((name, row, column) => {
      const symbol = state.rows[row][column].replace(".", "");
      if (symbol) {
        const kind = [latest.has(name) && "last", strikable.has(name) && "strikable"];
        return [kind, symbol + (strikable.has(name) ? ", in an unstruck OXO" : ""), () => mark(symbol)];
      }
      const gains = (offers.get(name) ?? []).map((move) =>
        linesThrough(state.rows, [row, column], move.split("@")[0].at(-1)).length);
      return freeCell(this.#game.layout[row][column], offers.has(name), pointOut ? Math.max(0, ...gains) : 0);
    });
    this.#drawLines([
      ...unstruck.map((strike) => [strike, "unstruck"]),
      ...printedLines(this.#game.layout).map((strike) => [strike, "printed"]),
      ...turns.flatMap((turn) => turn.moves.filter(isStrike).map((strike) => [strike, `seat${turn.seat}`])),
    ]);
  }

  /** Ask, over a cell, which symbol goes there. */
  chooseSymbol(name, onChoice) {
    const [row, column] = placeOf(name);
    const choose = (symbol) => {
      this.dismissChoice();
      if (symbol) onChoice(symbol);
    };
    const onkeydown = (event) => {
      const key = event.key.toUpperCase();
      if (["O", "X", "ESCAPE"].includes(key)) choose(key === "ESCAPE" ? null : key);
    };
    this.dismissChoice();
    const choice = h("div", { class: "symbol-choice", role: "group", "aria-label": `Symbol for ${name}`, onkeydown },
      ["O", "X"].map((symbol) => button(symbol, mark(symbol), () => choose(symbol), { "aria-label": `Place ${symbol}` })));
    const middle = (index) => `${(100 * ((index % BOARD) + 0.5)) / BOARD}%`;
    choice.style.left = `clamp(3.5rem, ${middle(column)}, 100% - 3.5rem)`;
    choice.style.top = middle(row);
    this.#fields.get(boardOf([row, column])).append(choice);
    this.#choice = { choice, name };
    choice.firstChild.focus();
  }

  dismissChoice() {
    if (this.#choice?.choice.contains(document.activeElement)) this.#cells.get(this.#choice.name).focus();
    this.#choice?.choice.remove();
    this.#choice = null;
  }

  #drawLines(strikes) {
    const within = (place) => place.map((index) => index % BOARD);
    for (const [board, field] of this.#fields) {
      const here = strikes.filter(([strike]) => boardOf(endsOf(strike)[0]) === board);
      fill(field.querySelector(".overlay"), here.map(([strike, kind]) => line(...endsOf(strike).map(within), kind)));
    }
  }
}

function freeCell(printed, offered, gain) {
  const digits = printed.replace(/\D/, "");
  const [badge, special] = SPECIALS[printed.at(-1)] ?? [];
  const words = [`shows ${[...digits].join(" ")}`, special, offered && "playable", gain && `makes ${gain} OXO`];
  const content = () => [
    h("span", { class: ["digits", digits.length > 1 && "several"] }, digits),
    badge && h("span", { class: "badge" }, badge),
    gain && h("span", { class: "gain" }, `+${gain}`),
  ];
  return [[offered && "legal", special && "special"], words.filter(Boolean).join(", "), content];
}
