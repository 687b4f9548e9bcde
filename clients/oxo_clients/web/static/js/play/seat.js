// The game of this tab's player.

import { GameView, dice, seatToMove } from "../board/view.js";
import { button, every, fill, h, onKeys } from "../dom.js";
import { sentence, verdict } from "../words.js";
import { challengeRow } from "./challenge.js";
import { NestedTurn } from "./nested_turn.js";
import { OxoTurn } from "./oxo_turn.js";
import { session } from "./session.js";

export class Seat {
  #view;
  #turn;
  #words = h("div", { "aria-live": "polite" });
  #controls = h("div", { class: "prompt" });
  #dice = h("div");
  #leaving = h("span", { class: "row" });
  #resigning = false;

  constructor(game, signal) {
    const footer = h("div", { class: "row" }, this.#leaving);
    const onCell = (cell) => game.go && this.#turn.click(cell);
    this.game = game;
    this.#view = new GameView(game.about, { onCell, below: [footer] });
    this.#turn = new (game.about.layout ? OxoTurn : NestedTurn)(game, this.#view.board);
    this.#view.prompt.append(h("div", { class: "dice" }, this.#dice, this.#words), this.#controls);
    this.element = this.#view.element;
    footer.append(...[this.#turn.settings].flat());
    onKeys(signal, this.#turn.keys);
    every(100, signal, () => this.#view.showClocks(game.times));
  }

  show() {
    const { game } = this;
    const { headline, advice, controls, dice: faces } = game.result ? this.#afterwards() : this.#meanwhile();
    this.#view.show({ ...game.frame, acting: Boolean(game.go), ...this.#turn.forBoard });
    this.#view.showClocks(game.times);
    this.#view.moves.list(game.moves);
    this.#view.moves.pointAt(game.moves.length);
    this.#dice.hidden = !faces;
    fill(this.#dice, faces && dice(faces));
    fill(this.#words,
      h("p", { class: "headline" }, headline),
      advice && h("p", { class: "advice" }, advice),
      game.go && session.notice && h("p", { class: "advice problem" }, sentence(session.notice)),
      session.problem && h("p", { class: "advice problem" }, sentence(session.problem)));
    fill(this.#controls, controls);
    fill(this.#leaving, !game.result && this.#resignation());
    // Between two of its own moves the buttons are gone for a moment; give the keyboard back.
    if (document.activeElement === this.#view.prompt) {
      (this.#controls.querySelector(".primary") ?? this.element.querySelector(".acting .legal"))?.focus({ preventScroll: true });
    }
  }

  #meanwhile() {
    const { about, position } = this.game;
    const mine = seatToMove(position) === about.seat;
    return { headline: mine ? "Your turn" : `${about.players[1 - about.seat]} is thinking…`, ...this.#turn.prompt() };
  }

  #afterwards() {
    const { about, result } = this.game;
    const again = () => session.startSeeking({
      ...session.lastSeek, game: about.game, opponent: about.players[1 - about.seat], seat: 1 - about.seat,
    });
    return {
      ...verdict(result, about.players, about.seat),
      controls: [
        h("div", { class: "row" },
          button("again", "Rematch", again, { class: "primary" }),
          button("new", "New game", () => session.update({ game: null })),
          h("a", { class: "button", href: `/game/${about.game_id}` }, "Replay")),
        challengeRow(),
      ],
    };
  }

  #resignation() {
    const ask = (resigning) => () => {
      this.#resigning = resigning;
      this.show();
    };
    if (!this.#resigning) return button("resign", "Resign", ask(true));
    return [button("resign", "Play on", ask(false)), button("sure", "Yes, resign", () => session.resign())];
  }
}
