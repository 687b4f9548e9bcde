// @ts-check
// Stepping through a stored game. The server's page and written reports both show this.

import { turnStarts } from "../board/moves.js";
import { isRoll, wordsFor } from "../board/notation.js";
import { GameView } from "../board/view.js";
import { lineChart } from "../charts.js";
import { button, card, h, onKeys } from "../dom.js";
import { finalTimes } from "../play/game.js";
import { named, percent, plural, sentence } from "../words.js";
import { aboutGame, secondsText } from "./about.js";

/** @import { GameRecord, Replay } from "../types.js" */

/**
 * The addresses, which differ in a report.
 * @typedef {object} Links
 * @property {string} download
 * @property {string} [fileName]
 * @property {(ply: number) => string} move
 * @property {(game: string, who: any) => unknown} [player]
 *
 * @typedef {object} Commentator what the server's page adds to a replay
 * @property {unknown} controls
 * @property {unknown} panel
 * @property {(ply: number) => { remark?: unknown, suggested?: string[] }} commentOn
 */

// Browsers refuse to rewrite the address as fast as a held key repeats.
const LINKING_MS = 150;

export class ReplayView {
  ply = 0;
  #replay;
  #links;
  #signal;
  #commentator;
  #view;
  #chart;
  #lastingLink = h("a", {}, "Lasting link");
  #linking = 0;

  /**
   * @param {Replay} replay
   * @param {Links} links
   * @param {AbortSignal} signal
   * @param {Commentator} [commentator]
   */
  constructor(replay, links, signal, commentator) {
    const { game, movers } = replay;
    this.#replay = replay;
    this.#links = links;
    this.#signal = signal;
    this.#commentator = commentator;
    /** @param {number} ply */
    const onPick = (ply) => this.show(Math.round(ply));
    this.#chart = playersChart(game, movers, onPick);
    this.#view = new GameView(game, {
      onPick,
      above: [commentator?.panel, this.#chart && card(null, this.#chart)],
      below: [card(null, aboutGame(replay, links, this.#lastingLink))],
      playerLink: links.player,
    });
    this.element = this.#view.element;
    this.element.classList.add("replay");
    this.#view.controls.append(this.#steps(), ...[commentator?.controls ?? []].flat());
    this.#view.moves.list(game.moves, movers);
    requestAnimationFrame(() => this.#view.moves.pointAt(this.ply));
  }

  /** @param {number} wanted how many moves and rolls to show */
  show(wanted = this.ply) {
    const { game, frames, movers, verdict } = this.#replay;
    const last = game.moves.length;
    const ply = Math.min(Math.max(wanted, 0), last);
    const [frame, isOver] = [frames[ply], ply === last];
    const { remark, suggested } = this.#commentator?.commentOn(ply) ?? {};
    const times = frame.time_ms ?? [];
    this.ply = ply;
    this.#view.show(frame, { isOver, suggested });
    this.#view.showClocks(isOver ? finalTimes(times, verdict) : times);
    this.#view.moves.pointAt(ply);
    this.#chart?.moveCursor(ply);
    const thought = [
      isOver && `${verdict.why} `,
      remark && [h("span", { class: "remark" }, remark), " "],
      describe(game, ply, movers[ply - 1]),
      !isOver && frame.note && ` ${frame.note}`,
    ];
    this.#view.say({
      headline: isOver ? verdict.headline : `Move ${ply} of ${last}`,
      advice: h("span", { class: "thought" }, thought),
      faces: isOver ? null : frame.dice,
    });
    this.#link(this.#links.move(ply));
  }

  /** @param {string} address */
  #link(address) {
    this.#lastingLink.href = address;
    clearTimeout(this.#linking);
    // The address changes before the page hears of it, and rewriting it then would undo that step.
    const { href } = location;
    this.#linking = setTimeout(() => {
      const isStillShown = !this.#signal.aborted && this.element.isConnected;
      if (isStillShown && location.href === href) history.replaceState(history.state, "", address);
    }, LINKING_MS);
  }

  #steps() {
    const last = this.#replay.game.moves.length;
    const starts = [...turnStarts(this.#replay.movers), last];
    /** @type {Record<string, () => number>} */
    const targets = {
      Home: () => 0,
      ArrowLeft: () => this.ply - 1,
      ArrowRight: () => this.ply + 1,
      End: () => last,
      ArrowUp: () => starts.findLast((start) => start < this.ply) ?? 0,
      ArrowDown: () => starts.find((start) => start > this.ply) ?? last,
    };
    /** @param {string} key */
    const step = (key) => () => this.element.isConnected && this.show(targets[key]());
    onKeys(this.#signal, Object.fromEntries(Object.keys(targets).map((key) => [key, step(key)])));
    const buttons = [
      ["Home", "⇤", "To the start"],
      ["ArrowLeft", "←", "A move back"],
      ["ArrowRight", "→", "A move on"],
      ["End", "⇥", "To the end"],
    ].map(([key, sign, label]) =>
      button(key, sign, step(key), { "aria-label": label, title: label }),
    );
    return h("div", { class: "steps", "data-repeatable": true }, buttons);
  }
}

/**
 * @param {GameRecord} game
 * @param {number} ply
 * @param {number} mover
 */
function describe(game, ply, mover) {
  if (ply === 0) return game.moves.length > 0 && "The arrow keys step: ← → a move, ↑ ↓ a turn.";
  const [move, ms] = [game.moves[ply - 1], game.times_ms[ply - 1]];
  const { score, depth, nodes, pv = [], string } = game.info?.[ply - 1] ?? {};
  const did = [named(game.players[mover]), " ", h("b", {}, wordsFor(move)[0])];
  if (isRoll(move)) return [did, "."];
  if (ms === null) return [did, ", as part of the given opening."];
  const facts = [
    score !== undefined && `expects ${percent(score)}`,
    depth && `depth ${depth}`,
    nodes && plural(nodes, "node"),
    pv.length > 1 && `line: ${pv.slice(0, 8).join(" ")}`,
  ].filter(Boolean);
  return [
    did,
    ` in ${secondsText(ms)}. `,
    facts.length > 0 && sentence(facts.join(", ")),
    string && [" “", h("bdi", {}, string), "”"],
  ];
}

/**
 * A chart of the first player's expected result.
 * @param {GameRecord} game
 * @param {{ name?: unknown, points: number[][] }[]} series
 * @param {(ply: number) => void} onPick
 */
export function resultChart(game, series, onPick) {
  const chart = lineChart({
    label: `The expected result for ${game.players[0]}, move by move`,
    series,
    x: [0, Math.max(game.moves.length, 1)],
    y: [0, 1],
    xTitle: "move",
    yText: percent,
    height: 140,
    onPick,
  });
  chart.prepend(h("p", { class: "soft small" }, "Expected result for ", named(game.players[0])));
  return chart;
}

/**
 * Both lines give the first player's chances, so they part where the bots disagree.
 * @param {GameRecord} game
 * @param {number[]} movers
 * @param {(ply: number) => void} onPick
 */
function playersChart(game, movers, onPick) {
  const series = [0, 1].map((seat) => ({
    name: ["as reported by ", named(game.players[seat])],
    points: (game.info ?? []).flatMap((info, index) =>
      movers[index] === seat && info?.score !== undefined
        ? [[index + 1, seat ? 1 - info.score : info.score]]
        : [],
    ),
  }));
  return series.some(({ points }) => points.length) ? resultChart(game, series, onPick) : null;
}
