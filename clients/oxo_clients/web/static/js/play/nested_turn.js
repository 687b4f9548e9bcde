// A player's turn in the nested games.

import { readFen } from "../board/nested.js";
import { session } from "./session.js";

export class NestedTurn {
  keys = {};
  settings = [];

  constructor(game) {
    this.game = game;
  }

  get forBoard() {
    return {};
  }

  prompt() {
    if (!this.game.go) return {};
    const where = readFen(this.game.position.fen).target
      ? "Play a dotted cell in the outlined board."
      : "You may play a dotted cell in any outlined board.";
    return { advice: `${where} Its place in that board names the board where your opponent must play.` };
  }

  click(cell) {
    // The referee explains a move that is not legal.
    session.move(cell);
  }
}
