import { ask } from "../api.js";
import { spell, turnsOf } from "../board/moves.js";
import { GameView, dice } from "../board/view.js";
import { lineChart } from "../charts.js";
import { button, card, fill, h, onKeys } from "../dom.js";
import { count, named, percent, plural, sentence, verdict, when } from "../words.js";

export async function replayPage({ path: [gameId], signal }) {
  const replay = await ask(`replay/${encodeURIComponent(gameId)}`);
  const id = replay.game.game_id;
  const start = /^#\d+$/.test(location.hash) ? Number(location.hash.slice(1)) : Infinity;
  const links = { download: `/download/${id}`, game: `/game/${id}`, move: (ply) => `#${ply}` };
  return replayView(replay, start, links, signal);
}

/** `links` has the addresses, which differ in a report, and may have a `player` to replace `botLink`. */
export function replayView({ game, frames, flaw }, start, links, signal) {
  const turns = turnsOf(game, game.moves);
  const movers = turns.flatMap((turn) => turn.moves.map(() => turn.seat));
  const last = game.moves.length;
  const chart = evaluationChart(game, movers, (at) => show(Math.round(at)));
  const below = [chart && card(null, chart), card(null, aboutGame(game, flaw, links))];
  const view = new GameView(game, { onPick: show, below, playerLink: links.player });
  const words = h("div", { "aria-live": "polite" });
  let ply = 0;
  let linking;

  function show(wanted) {
    ply = Math.min(Math.max(wanted, 0), last);
    const frame = frames[ply];
    view.show({ ...frame, moves: game.moves.slice(0, ply), over: ply === last });
    view.showClocks(frame.time_ms);
    view.moves.pointAt(ply);
    chart?.moveCursor(ply);
    const { headline, advice } = ply === last ? verdict(game, game.players) : {};
    const text = h("div", {},
      h("p", { class: "headline" }, headline ?? `Move ${ply} of ${last}`),
      h("p", { class: "thought" }, advice && `${advice} `, describe(game, ply, movers[ply - 1])));
    fill(words, frame.state?.dice && ply < last ? dice(frame.state.dice, text) : text);
    // Browsers refuse to rewrite the address as fast as a held key repeats.
    clearTimeout(linking);
    // The address changes before the page hears of it, and rewriting it then would undo that step.
    const { href } = location;
    linking = setTimeout(() => signal.aborted || location.href !== href || history.replaceState(null, "", links.move(ply)), 150);
  }

  const starts = [...turns.map((turn) => turn.before), last];
  const steps = [
    ["Home", "⇤", "To the start", () => show(0)],
    ["ArrowLeft", "←", "A move back", () => show(ply - 1)],
    ["ArrowRight", "→", "A move on", () => show(ply + 1)],
    ["End", "⇥", "To the end", () => show(last)],
  ];
  onKeys(signal, {
    ...Object.fromEntries(steps.map(([key, , , action]) => [key, action])),
    ArrowUp: () => show(starts.findLast((start) => start < ply) ?? 0),
    ArrowDown: () => show(starts.find((start) => start > ply) ?? last),
  });
  view.prompt.append(
    h("div", { class: "steps" }, steps.map(([key, sign, label, action]) => button(key, sign, action, { "aria-label": label, title: label }))),
    words);
  view.moves.list(game.moves);
  show(start);
  requestAnimationFrame(() => view.moves.pointAt(ply));
  return view.element;
}

function describe(game, ply, mover) {
  if (ply === 0) return "Step with the arrow keys: ← → a move, ↑ ↓ a turn.";
  const [move, ms, info] = [game.moves[ply - 1], game.times_ms[ply - 1], game.info?.[ply - 1] ?? {}];
  const who = named(game.players[mover]);
  if (move.startsWith("=")) return [who, ` rolled ${spell(move)}.`];
  if (ms === null) return `${move} is part of the given opening.`;
  const facts = [
    info.score !== undefined && `expects ${percent(info.score)}`,
    info.depth && `depth ${info.depth}`,
    info.nodes && plural(info.nodes, "node"),
    info.pv?.length > 1 && `line: ${info.pv.slice(0, 8).join(" ")}`,
  ].filter(Boolean);
  return [
    who, " played ", h("b", {}, move), ` in ${ms < 1000 ? `${count(Number(ms.toPrecision(3)))} ms` : `${(ms / 1000).toFixed(1)} s`}. `,
    facts.length > 0 && sentence(facts.join(", ")),
    info.string && [" “", h("bdi", {}, info.string), "”"],
  ];
}

/** Both lines give the first player's chances, so they part where the bots disagree. */
function evaluationChart(game, movers, onPick) {
  const series = [0, 1].map((seat) => ({
    name: ["by ", named(game.players[seat])],
    points: (game.info ?? []).flatMap((info, index) =>
      movers[index] === seat && info?.score !== undefined ? [[index + 1, seat ? 1 - info.score : info.score]] : []),
  }));
  if (!series.some(({ points }) => points.length)) return null;
  const label = `The expected result for ${game.players[0]}, move by move`;
  const chart = lineChart({ label, series, x: [0, game.moves.length], y: [0, 1], xTitle: "move", yText: percent, height: 140, onPick });
  chart.prepend(h("p", { class: "soft small" }, "Expected result for ", named(game.players[0])));
  return chart;
}

function aboutGame(game, flaw, links) {
  const rolls = game.moves.filter((move) => move.startsWith("=")).length;
  const check = flaw
    ? h("p", { class: "problem" }, `✗ This record does not hold: ${flaw}.`)
    : game.secret && h("details", {},
      h("summary", {}, `✓ Dice checked: all ${plural(rolls, "roll")} follow from the secret`),
      h("p", {}, "Before the first move the referee announced this SHA-256: ", h("code", {}, game.commitment)),
      h("p", {}, "With the result it revealed the secret: ", h("code", {}, game.secret)),
      h("p", {}, "To check for yourself, download the game and run ", h("code", {}, "oxo verify"), "."));
  return h("div", { class: "stack" }, check,
    h("div", { class: "row small" },
      h("a", { class: "button", href: links.download, download: links.fileName ?? true }, "Download"),
      h("a", { href: links.game }, "Lasting link"),
      h("span", { class: "soft" }, when(game.started))));
}
