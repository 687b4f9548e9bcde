import { button, h } from "../dom.js";
import { gameTitle, named } from "../words.js";
import { session } from "./session.js";

export function challengeRow() {
  if (!session.challenge) return null;
  const { name, game, tc } = session.challenge;
  return h("div", { class: "row" },
    h("b", {}, named(name), ` challenges you to ${gameTitle(game)}, ${tc} s.`),
    button("accept", "Accept", () => session.startSeeking({ game, opponent: name })),
    button("ignore", "Ignore", () => session.update({ challenge: null })));
}
