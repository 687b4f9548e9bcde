import { button, h, note } from "../dom.js";
import { gameTitle, named } from "../words.js";
import { session } from "./session.js";

const ENDINGS = {
  withdrawn: "was withdrawn",
  replaced: "was replaced by another seek or game",
  expired: "has expired",
  left: "has ended, because its sender has left",
  shutdown: "has ended, because the server is shutting down",
};

export function challengeRow() {
  if (!session.challenge) return session.cancelled && note("The challenge from ", named(session.cancelled.name), ` ${ENDINGS[session.cancelled.reason] ?? "has ended"}.`);
  const { name, game, tc, challenge_id: id } = session.challenge;
  return h("div", { class: "row" },
    h("b", {}, named(name), ` challenges you to ${gameTitle(game)}, ${tc} s.`),
    button(`accept ${id}`, "Accept", () => session.accept(id)),
    button(`decline ${id}`, "Decline", () => session.decline(id)));
}
