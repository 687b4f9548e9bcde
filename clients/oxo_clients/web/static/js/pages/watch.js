import { openSocket } from "../api.js";
import { GameView, dice, seatToMove } from "../board/view.js";
import { every, fill, h, note } from "../dom.js";
import { LiveGame } from "../play/game.js";
import { sentence, verdict } from "../words.js";

export function watchPage({ path: [gameId], signal, go }) {
  const element = h("div", {}, note("Connecting…"));
  let [game, view, drawing] = [null, null, false];

  function hear(message) {
    if (message.type === "oxi") socket.send("watch", { game_id: gameId });
    // It has ended, so its link leads to its replay.
    else if (message.code === "unknown") go(`/game/${encodeURIComponent(gameId)}`, { replace: true });
    else if (message.type === "error") complain(message.message);
    else if (message.type === "newgame") {
      game = new LiveGame(message);
      view = new GameView(message);
      fill(element, view.element);
    } else if (game) {
      game.hear(message);
      // Bots can move faster than a screen is drawn.
      if (!drawing) requestAnimationFrame(draw);
      drawing = true;
      if (game.result) socket.close();
    }
  }

  function draw() {
    const { about, result, position, moves } = game;
    const { headline, advice } = result
      ? verdict(result, about.players)
      : { headline: `${about.players[seatToMove(position)]} to move`, advice: "You are watching live." };
    const words = h("div", {}, h("p", { class: "headline" }, headline), h("p", { class: "advice" }, advice));
    drawing = false;
    view.show(game.frame);
    view.moves.list(moves);
    view.moves.pointAt(moves.length);
    fill(view.prompt, !result && position.state?.dice ? dice(position.state.dice, words) : words,
      result && h("div", { class: "row" },
        h("a", { class: "button", href: `/game/${about.game_id}` }, "Replay"),
        h("a", { class: "button", href: "/live" }, "Other live games")));
  }

  function complain(text) {
    socket.close();
    fill(view?.prompt ?? element, h("p", { class: "problem", role: "alert" }, sentence(text)));
  }

  const socket = openSocket(hear, () => complain("the connection was lost; reload to go on watching"));
  signal.addEventListener("abort", socket.close);
  every(100, signal, () => view?.showClocks(game.times));
  return element;
}
