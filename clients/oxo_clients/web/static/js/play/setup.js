// Choosing a game and an opponent.

import { button, card, fill, h, heading, note, stack } from "../dom.js";
import { table } from "../tables.js";
import { GAMES, gameTitle, named, sentence } from "../words.js";
import { challengeRow } from "./challenge.js";
import { session } from "./session.js";

const BOTS = {
  random: "plays any move",
  greedy: "looks one move ahead",
  mcts: "strong",
  best: "at the level that you choose",
};
const BOT_WITH_LEVELS = "best";
const LEVELS = Array.from({ length: 10 }, (_, index) =>
  [index + 1, { 0: "1, beginner", 9: "10, full strength" }[index] ?? String(index + 1)]);
const SEATS = [["", "Either"], ["0", "You"], ["1", "Your opponent"]];
const CLOCKS = [["1800+10", "30 min + 10 s"], ["600+5", "10 min + 5 s"], ["180+2", "3 min + 2 s"]];

const options = (pairs) => pairs.map(([value, text]) => h("option", { value }, text));
const field = (title, control) => h("label", { class: "field" }, h("span", {}, title), control);

export class Setup {
  #opponents = h("select", { name: "opponent" });
  #level = field("Level", h("select", { name: "level" }, options(LEVELS)));
  #name = h("input", { type: "text", name: "player", maxlength: 40, autocomplete: "nickname" });
  #status = h("div", { class: "stack", "aria-live": "polite" });
  #others = h("div");
  #form;
  #drawn = {};

  constructor() {
    const games = Object.entries(GAMES).map(([value, [title, about]]) =>
      h("label", { class: "choice" },
        h("input", { type: "radio", name: "game", value }), h("b", {}, title), h("span", { class: "soft small" }, about)));
    this.#form = h("form", { class: "card stack", onsubmit: (event) => this.#start(event), onchange: () => this.show() },
      h("fieldset", {}, h("legend", {}, "Game"), h("div", { class: "choices" }, games)),
      h("div", { class: "fields" },
        field("Opponent", this.#opponents),
        this.#level,
        field("First move", h("select", { name: "seat" }, options(SEATS))),
        field("Clock", h("select", { name: "tc" }, options(CLOCKS))),
        field("Your name", this.#name)),
      this.#status);
    this.#name.addEventListener("change", () => this.#name.value.trim() && session.rename(this.#name.value));
    const saved = { game: "oxomium", level: "3", seat: "", tc: "600+5", ...JSON.parse(localStorage.setup ?? "{}") };
    for (const key of ["game", "level", "seat", "tc"]) this.#form.elements[key].value = saved[key];
    this.#drawn.opponent = saved.opponent;
    this.element = stack(heading("Play"), h("div", { class: "split" }, this.#form, card("Who is here", this.#others)));
  }

  show() {
    const { lobby, name, seek, challenge, cancelled, problem, notice } = session;
    const people = lobby?.clients.filter((other) => other !== name) ?? [];
    if (name && this.#changed("name", name) && document.activeElement !== this.#name) this.#name.value = name;
    if (lobby && this.#changed("opponents", [lobby.bots, people])) this.#listOpponents(lobby.bots, people);
    this.#level.hidden = this.#opponents.value !== BOT_WITH_LEVELS;
    if (this.#changed("others", [lobby?.seeks, people])) fill(this.#others, this.#whoIsHere(people));
    if (!this.#changed("status", [seek, challenge, cancelled, problem, notice, Boolean(lobby)])) return;
    fill(this.#status,
      problem && h("p", { class: "problem" }, sentence(problem)),
      challengeRow(),
      h("div", { class: "row" }, seek
        ? [button("start", "Cancel", () => session.stopSeeking()),
          h("span", {}, "Waiting for ", seek.opponent ? named(seek.opponent) : "someone to seek the same", "…")]
        : [h("button", { class: "primary", "data-key": "start", disabled: !lobby }, "Start the game"),
          h("span", { class: "soft small" }, "New to these games? The board guides you, or see ", h("a", { href: "/rules" }, "the rules"), ".")]),
      seek && notice && note(sentence(notice)));
  }

  #changed(key, value) {
    const text = JSON.stringify(value);
    const changed = this.#drawn[key] !== text;
    this.#drawn[key] = text;
    return changed;
  }

  #listOpponents(bots, people) {
    const wanted = this.#opponents.options.length ? this.#opponents.value : this.#drawn.opponent;
    fill(this.#opponents,
      h("optgroup", { label: "House bots" }, options(bots.map((bot) => [bot, BOTS[bot] ? `${bot}: ${BOTS[bot]}` : bot]))),
      h("optgroup", { label: "Online" }, options([["", "Whoever comes next"], ...people.map((other) => [other, other])])));
    const fallback = bots.includes(BOT_WITH_LEVELS) ? BOT_WITH_LEVELS : "greedy";
    this.#opponents.value = [...bots, ...people, ""].includes(wanted) ? wanted : fallback;
  }

  #whoIsHere(people) {
    const seeks = session.lobby?.seeks.filter((seek) =>
      seek.name !== session.name && [undefined, session.name].includes(seek.opponent)) ?? [];
    const accept = ({ name, game }) => button(`accept ${name}`, "Play", () => session.startSeeking({ game, opponent: name }));
    return [
      seeks.length > 0 && table([
        ["Seeking", (seek) => named(seek.name), "wraps"],
        ["Game", (seek) => gameTitle(seek.game)],
        ["Clock, s", (seek) => seek.tc],
        ["", accept],
      ], seeks),
      people.length ? note("Online: ", people.map((other, index) => [index ? ", " : "", named(other)])) : note("Only the house bots. Send a friend this page's address."),
    ];
  }

  #start(event) {
    event.preventDefault();
    const { game, opponent, level, seat, tc } = Object.fromEntries(new FormData(this.#form));
    localStorage.setup = JSON.stringify({ game, opponent, level, seat, tc });
    const byLot = session.lobby.bots.includes(opponent) ? Math.round(Math.random()) : undefined;
    session.startSeeking({
      game,
      tc,
      opponent: opponent || undefined,
      seat: seat ? Number(seat) : byLot,
      options: opponent === BOT_WITH_LEVELS ? { Level: Number(level) } : undefined,
    });
  }
}
