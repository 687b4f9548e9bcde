// What both kinds of board are made of: marks, coordinates, and cells that the arrow keys walk.

import { h, svg } from "../dom.js";

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

export const range = (length, first = 0) => Array.from({ length }, (_, index) => first + index);
const letter = (column) => String.fromCharCode(97 + column);
export const cellName = (row, column) => `${letter(column)}${row + 1}`;
export const placeOf = (name) => [Number(name.slice(1)) - 1, name.charCodeAt(0) - 97];

export function mark(symbol, seat = null) {
  const shape = symbol === "O"
    ? svg("circle", { cx: 50, cy: 50, r: 33 })
    : svg("path", { d: "M21 21 79 79M79 21 21 79" });
  const kind = ["mark", seat !== null && `seat${seat}`];
  return svg("svg", { class: kind, viewBox: "0 0 100 100", "aria-hidden": "true" }, shape);
}

export const overlay = (size) =>
  svg("svg", { class: "overlay", viewBox: `0 0 ${size} ${size}`, "aria-hidden": "true" });

/** Between the middles of two squares, each given as [row, column]. */
export const line = ([y1, x1], [y2, x2], kind) =>
  svg("line", { class: kind, x1: x1 + 0.5, y1: y1 + 0.5, x2: x2 + 0.5, y2: y2 + 0.5 });

export function framed(field, size, top = 0, left = 0) {
  const labels = (kind, texts) =>
    h("div", { class: kind, "aria-hidden": "true" }, texts.map((text) => h("span", {}, text)));
  return h("div", { class: "framed" },
    labels("files", range(size, left).map(letter)), labels("ranks", range(size, top + 1)), field);
}

export class Cells {
  #byName = new Map();
  #inTabOrder = null;

  /** Without `onClick` the board is only looked at, and takes no keys. */
  constructor(size, onClick) {
    for (const row of range(size)) {
      for (const column of range(size)) this.#add(row, column, onClick);
    }
  }

  get(name) {
    return this.#byName.get(name);
  }

  /** `look` gives a cell's classes, its description, and a function that makes its content. */
  paint(look) {
    for (const [name, cell] of this.#byName) {
      const [kind, description, content] = look(name, ...placeOf(name));
      cell.className = ["cell", ...kind.filter(Boolean)].join(" ");
      // The description says all that the content shows, so most cells need no work.
      if (cell.ariaLabel === `${name}, ${description}`) continue;
      cell.ariaLabel = `${name}, ${description}`;
      cell.replaceChildren(...[content()].flat().filter(Boolean));
    }
    const cells = [...this.#byName.values()];
    const legal = cells.filter((cell) => cell.classList.contains("legal"));
    const start = legal.includes(this.#inTabOrder) ? this.#inTabOrder : legal[0];
    if (cells[0].tagName !== "BUTTON") return;
    const hadFocus = this.#inTabOrder?.matches(":focus-visible");
    this.#enter(start ?? this.#inTabOrder ?? cells[0]);
    if (hadFocus) this.#inTabOrder.focus();
  }

  #enter(cell) {
    if (this.#inTabOrder) this.#inTabOrder.tabIndex = -1;
    this.#inTabOrder = cell;
    cell.tabIndex = 0;
  }

  #add(row, column, onClick) {
    const name = cellName(row, column);
    const walk = (event) => {
      if (!Object.hasOwn(ARROWS, event.key)) return;
      const [down, right] = ARROWS[event.key];
      event.preventDefault();
      this.get(cellName(row + down, column + right))?.focus();
    };
    const cell = onClick
      ? h("button", { type: "button", tabindex: -1, onkeydown: walk, onclick: () => onClick(name) })
      : h("div", { role: "img" });
    cell.dataset.cell = name;
    cell.addEventListener("focus", () => this.#enter(cell));
    this.#byName.set(name, cell);
  }
}
