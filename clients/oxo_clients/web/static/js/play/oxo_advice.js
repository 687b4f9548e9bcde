// What to do next in OXO, for someone who has never read the rules.

import { targetOf } from "../board/view.js";
import { plural } from "../words.js";

export function adviceFor(game, { marks, strikes, canRoll, card }) {
  const { phase, dice, chain, x2, claims } = game.position.state;
  if (card === "pick") return "Pick: click any outlined cell, and choose O or X for it.";
  if (card === "change") return "Change: turn one die to another face.";
  if (strikes.length) {
    const subject = strikes.length > 1 ? `There are ${strikes.length} OXOs. Each` : "There is an OXO. It";
    return `${subject} scores only when you strike it: click it, or the button. Left there, it is your opponent's to take.`;
  }
  if (phase === "rolled") return afterRoll(dice, marks, canRoll, game.moves.length < 8 && game.about.game === "oxo-a");
  if (x2) return `You landed on ×2: place up to ${plural(x2, "more mark")} of the same symbol on any outlined cells.`;
  if (marks.length && chain) {
    return `A chain! After making an OXO you may keep placing ${chain} wherever it makes another, whatever the digits.`;
  }
  if (marks.length && claims.length) return "Your opponent missed an OXO. Claim it on an outlined cell before you roll.";
  if (phase === "placed") return canRoll ? "You landed on ↻, so you may roll again." : "That is your mark. End your turn.";
  if (!canRoll) return "The board is full. End your turn.";
  return `Roll the dice to place a mark. Make O-X-O in any line, with anyone's marks. The first to ${targetOf(game.about)} wins.`;
}

function afterRoll([symbol, number], marks, canRoll, besidePrintedOxo) {
  const duty = besidePrintedOxo ? " Your first mark must be next to the printed OXO." : "";
  if (!marks.length) {
    return `No free cell fits.${duty} ${canRoll ? "You may roll the number once more." : "End your turn, or use a card."}`;
  }
  const where = number === "J" ? "any outlined cell" : `an outlined cell, which shows ${number}`;
  return `Place ${symbol === "J" ? "O or X" : `an ${symbol}`} on ${where}.${duty}`;
}
