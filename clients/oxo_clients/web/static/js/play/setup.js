// @ts-check
// Choosing a game and an opponent.

import { button, card, fill, h, heading, note, stack } from "../dom.js";
import { table } from "../tables.js";
import { clockName, GAMES, gameTitle, named } from "../words.js";
import { challengeRow } from "./challenge.js";
import { session } from "./session.js";

/** @import { Lobby, OpenSeek } from "./session.js" */

/** @type {Record<string, string>} */
const BOTS = {
  random: "plays any move",
  greedy: "looks one move ahead",
  mcts: "strong",
  best: "at the level that you choose",
};
const BOT_WITH_LEVELS = "best";
const LEVELS = Array.from({ length: 10 }, (_, index) => [
  String(index + 1),
  { 0: "1, beginner", 9: "10, full strength" }[index] ?? String(index + 1),
]);
const SEATS = [
  ["", "Either"],
  ["0", "You"],
  ["1", "Your opponent"],
];
const CLOCKS = ["1800+10", "600+5", "180+2"].map((tc) => [tc, clockName(tc)]);
const DEFAULTS = { game: "oxomium", opponent: BOT_WITH_LEVELS, level: "3", seat: "", tc: "600+5" };

/** @param {string[][]} pairs */
const options = (pairs) => pairs.map(([value, text]) => h("option", { value }, text));

/**
 * @param {string} title
 * @param {HTMLElement} control
 */
const field = (title, control) => h("label", { class: "field" }, h("span", {}, title), control);

/** @param {[string, string[]]} game */
const gameChoice = ([value, [title, about]]) =>
  h(
    "label",
    { class: "choice" },
    h("input", { type: "radio", name: "game", value }),
    h("b", {}, title),
    h("span", { class: "soft small" }, about),
  );

export class Setup {
  game = null;
  #opponents = h("select", { name: "opponent" });
  #level = field("Level", h("select", { name: "level" }, options(LEVELS)));
  #name = h("input", { type: "text", name: "player", maxlength: 40, autocomplete: "nickname" });
  #status = h("div", { class: "stack start", "aria-live": "polite" });
  #others = h("div");
  #form;
  /** The opponent stays chosen while they are offline, so that nobody else takes their place. */
  #opponent;
  /** @type {Record<string, string>} what each part of the page was last drawn from */
  #drawn = {};

  constructor() {
    const games = h("div", { class: "choices" }, Object.entries(GAMES).map(gameChoice));
    this.#form = h(
      "form",
      { class: "card stack", onsubmit: (/** @type {Event} */ event) => this.#start(event) },
      h("fieldset", {}, h("legend", {}, "Game"), games),
      h(
        "div",
        { class: "fields" },
        field("Opponent", this.#opponents),
        this.#level,
        field("First move", h("select", { name: "seat" }, options(SEATS))),
        field("Clock", h("select", { name: "tc" }, options(CLOCKS))),
        field("Your name", this.#name),
      ),
      this.#status,
    );
    this.#name.addEventListener("change", () => {
      if (this.#name.value.trim()) session.rename(this.#name.value);
    });
    this.#opponents.addEventListener("change", () => {
      this.#opponent = this.#opponents.value;
      this.show();
    });
    const saved = { ...DEFAULTS, ...JSON.parse(localStorage.setup ?? "{}") };
    for (const key of ["game", "level", "seat", "tc"]) this.#form.elements[key].value = saved[key];
    this.#opponent = saved.opponent;
    const parts = h("div", { class: "split" }, this.#form, card("Who is here", this.#others));
    this.element = stack(heading("Play"), parts);
  }

  show() {
    const { lobby, state, seek, challenge, cancelled, problem, notice } = session;
    const { name } = session.player;
    const people = lobby?.clients.filter((other) => other !== name) ?? [];
    const isListed = ["", ...(lobby?.bots ?? []), ...people].includes(this.#opponent);
    // A long list of clients is cut short, and then only the server knows who is online.
    const isOffline = lobby !== null && !isListed && !lobby.omitted;
    if (state === "online" && document.activeElement !== this.#name) this.#name.value = name;
    if (lobby && this.#changed("opponents", [lobby.bots, people, isListed, isOffline])) {
      const unlisted = [this.#opponent, `${this.#opponent}${isOffline ? " (offline)" : ""}`];
      const online = people.map((other) => [other, other]);
      this.#listOpponents(lobby.bots, isListed ? online : [...online, unlisted]);
    }
    this.#level.hidden = this.#opponent !== BOT_WITH_LEVELS;
    const known = state === "lost" ? null : lobby;
    if (this.#changed("others", [known?.seeks, people, name])) {
      fill(this.#others, known && whoIsHere(known, people));
    }
    const status = [seek, challenge, cancelled, problem, notice, state === "lost", !lobby];
    if (this.#changed("status", [status, isOffline && this.#opponent])) this.#showStatus(isOffline);
  }

  /** @param {boolean} isOffline */
  #showStatus(isOffline) {
    const { lobby, state, seek, problem, notice } = session;
    const whom = seek?.opponent ? named(seek.opponent) : "someone to seek the same";
    const rules = h("a", { href: "/rules" }, "the rules");
    const hint = isOffline
      ? [named(this.#opponent), " is offline. Wait for them, or choose another opponent."]
      : ["New to these games? The board guides you, or see ", rules, "."];
    const start = { class: "primary", "data-key": "start", disabled: !lobby || isOffline };
    const row = seek
      ? [
          button("start", "Cancel", () => session.stopSeeking()),
          h("span", {}, "Waiting for ", whom, "…"),
        ]
      : [h("button", start, "Start the game"), h("span", { class: "soft small" }, hint)];
    fill(
      this.#status,
      state === "lost" && h("p", { class: "problem" }, "The connection is lost; trying again."),
      problem && h("p", { class: "problem" }, problem),
      challengeRow(),
      h("div", { class: "row" }, row),
      seek && notice && note(notice),
    );
  }

  /**
   * @param {string} part
   * @param {unknown} value
   */
  #changed(part, value) {
    const text = JSON.stringify(value);
    const hasChanged = this.#drawn[part] !== text;
    this.#drawn[part] = text;
    return hasChanged;
  }

  /**
   * @param {string[]} bots
   * @param {string[][]} people
   */
  #listOpponents(bots, people) {
    const house = bots.map((bot) => [bot, BOTS[bot] ? `${bot}: ${BOTS[bot]}` : bot]);
    fill(
      this.#opponents,
      h("optgroup", { label: "House bots" }, options(house)),
      h("optgroup", { label: "Others" }, options([["", "Whoever comes next"], ...people])),
    );
    this.#opponents.value = this.#opponent;
  }

  /** @param {Event} event */
  #start(event) {
    event.preventDefault();
    const chosen = /** @type {typeof DEFAULTS} */ (Object.fromEntries(new FormData(this.#form)));
    const { game, opponent, level, seat, tc } = chosen;
    localStorage.setup = JSON.stringify({ game, opponent, level, seat, tc });
    const byLot = session.lobby?.bots.includes(opponent) ? Math.round(Math.random()) : undefined;
    session.startSeeking({
      game,
      tc,
      opponent: opponent || undefined,
      seat: seat ? Number(seat) : byLot,
      options: opponent === BOT_WITH_LEVELS ? { Level: Number(level) } : undefined,
    });
  }
}

/**
 * @param {Lobby} lobby
 * @param {string[]} people
 */
function whoIsHere({ seeks }, people) {
  // A seek that names an opponent is a challenge, which has a row of its own.
  const open = seeks.filter(({ name, opponent }) => name !== session.player.name && !opponent);
  /** @type {[string, (seek: OpenSeek) => unknown, string?][]} */
  const columns = [
    ["Seeking", ({ name }) => named(name), "wraps"],
    ["Game", ({ game, tc }) => `${gameTitle(game)}, ${clockName(tc)}`, "wraps"],
    [h("span", { class: "unseen" }, "Answer"), takeButton],
  ];
  const names = people.map((other, index) => [index ? ", " : "", named(other)]);
  const alone = "Only the house bots. Send a friend this page's address.";
  return [
    open.length > 0 && table(columns, open),
    note(people.length ? ["Online: ", names] : alone),
  ];
}

/**
 * The list may be out of date, and `immediate` keeps the answer from becoming a new challenge.
 * @param {OpenSeek} seek
 */
const takeButton = ({ name, game, tc }) =>
  button(`accept ${name}`, "Play", () =>
    session.startSeeking({ game, tc, opponent: name, immediate: true }),
  );
