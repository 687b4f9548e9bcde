// @ts-check
// The challenge to this player, or how the last one ended.

import { button, h, note } from "../dom.js";
import { clockName, gameTitle, named } from "../words.js";
import { session } from "./session.js";

/** @type {Record<string, string>} */
const ENDINGS = {
  withdrawn: "was withdrawn",
  replaced: "was replaced by another seek or game",
  expired: "has expired",
  left: "has ended, because its sender has left",
  shutdown: "has ended, because the server is shutting down",
};

export function challengeRow() {
  const { challenge, cancelled } = session;
  if (!challenge) {
    const ending = ENDINGS[cancelled?.reason ?? ""] ?? "has ended";
    return cancelled && note("The challenge from ", named(cancelled.name), ` ${ending}.`);
  }
  const { name, game, tc, challenge_id: id } = challenge;
  return h(
    "div",
    { class: "row challenge" },
    h(
      "b",
      {},
      h("bdi", { class: "name" }, name),
      ` challenges you to ${gameTitle(game)}, ${clockName(tc)}.`,
    ),
    button(`accept ${id}`, "Accept", () => session.answerChallenge("accept")),
    button(`decline ${id}`, "Decline", () => session.answerChallenge("decline")),
  );
}
