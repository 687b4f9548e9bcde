// @ts-check
// A list of stored games that keeps itself up to date, and the filter that chooses them.

import { ask } from "./api.js";
import { fill, h, note } from "./dom.js";
import { PagedTable } from "./paged_table.js";
import { optionalPart } from "./refresh.js";
import { GAME_COLUMNS } from "./tables.js";
import { CAUSES, REASONS } from "./words.js";

const PAGE_ROWS = 50;
// The server searches only so many games for each question, so a page of rare games takes several.
const MAX_QUESTIONS_A_PAGE = 10;
const MAX_TEXT_CHARS = 256;

/**
 * @typedef {Record<string, string | number | boolean | null | undefined>} Question
 * @typedef {Record<"name" | "opponent" | "result" | "cause" | "rated", string>} Filter
 */

const RESULTS = { "": "Any", win: "Won", loss: "Lost", draw: "Drawn", aborted: "Aborted" };
const ENDINGS = {
  "": "Any",
  ...REASONS,
  disconnect: "any failure of a program or its connection",
  forfeit: "a forfeit",
  ...CAUSES,
};

/**
 * @param {Question} question
 * @param {number} [offset]
 */
async function loadPage(question, offset) {
  const games = [];
  let next = offset;
  for (let asked = 0; asked < MAX_QUESTIONS_A_PAGE; asked++) {
    const answer = await ask("history", { ...question, offset: next });
    games.push(...answer.games);
    next = answer.next;
    if (!next || games.length >= PAGE_ROWS) break;
  }
  return { games, next };
}

export class GameList {
  /** @type {HTMLElement} */
  element = h("div");
  /** @type {import("./refresh.js").Refresh | undefined} */
  #refresh;

  /**
   * Shows the games that a `history` question asks for, or why it cannot.
   * @param {Question} question
   * @param {string} [whenEmpty]
   */
  async show(question, whenEmpty = "No games yet.") {
    const table = new PagedTable({
      field: "games",
      load: (offset) => loadPage(question, offset),
      columns: () => GAME_COLUMNS,
      keyOf: (game) => game.game_id,
      isFeed: true,
      empty: (hasMore) => note(hasMore ? "None of the latest games match." : whenEmpty),
      moreLabel: ({ games, next }) =>
        next && games.length < PAGE_ROWS ? "Search older games" : "Show more",
    });
    const { problem, refresh } = optionalPart("the games", () => table.refresh());
    this.#refresh = refresh;
    this.element.setAttribute("aria-busy", "true");
    await refresh();
    if (this.#refresh !== refresh) return;
    this.element.removeAttribute("aria-busy");
    fill(this.element, problem, table.element);
    this.element.dispatchEvent(new Event("extentchange", { bubbles: true }));
  }

  refresh = async () => this.#refresh?.();
}

/**
 * Returns a list with its filter, which is kept in the address.
 * @param {object} options
 * @param {import("./main.js").Visit} options.visit
 * @param {(filter: Filter) => Question} options.scope the question's fields apart from the filter's
 * @param {string} [options.name] whose games these are, unless the reader may choose
 * @param {string} [options.ratedLabel] with this, the list starts with only the rated games
 * @param {string[]} [options.opponents] names to suggest
 */
export async function filteredGames({ visit, scope, name, ratedLabel, opponents = [] }) {
  const { query, setQuery } = visit;
  /** @type {Filter} */
  const defaults = {
    name: name ?? "",
    opponent: "",
    result: "",
    cause: "",
    rated: ratedLabel ? "yes" : "any",
  };
  /** @param {keyof Filter} key */
  const given = (key) => query.get(key) ?? defaults[key];
  const kinds = { any: "Rated or not", yes: ratedLabel ?? "Rated", no: "Unrated" };
  const controls = {
    name: textInput(name ?? given("name")),
    opponent: textInput(given("opponent"), "opponents"),
    result: select(RESULTS, given("result")),
    cause: select(ENDINGS, given("cause")),
    rated: select(kinds, Object.hasOwn(kinds, given("rated")) ? given("rated") : defaults.rated),
  };
  const list = new GameList();

  function readControls() {
    // An opponent, a win and a loss are all somebody's.
    const isNamed = controls.name.value.trim() !== "";
    controls.opponent.disabled = !isNamed;
    for (const option of controls.result.options) {
      option.disabled = !isNamed && ["win", "loss"].includes(option.value);
      if (option.disabled && option.selected) controls.result.value = "";
    }
    if (!isNamed) controls.opponent.value = "";
    const values = Object.entries(controls).map(([key, { value }]) => [key, value.trim()]);
    return /** @type {Filter} */ (Object.fromEntries(values));
  }

  /** @param {Filter} filter */
  function show(filter) {
    const question = {
      ...scope(filter),
      name: filter.name || null,
      opponent: filter.opponent || null,
      result: filter.result || null,
      cause: filter.cause || null,
      rated: filter.rated === "any" ? null : filter.rated === "yes",
    };
    const unrated = "No rated games match. Aborted games, forfeits and events' games are unrated.";
    const isFiltered = Object.values(filter).some((value) => value !== "" && value !== "any");
    const whenEmpty = isFiltered ? "No games match." : undefined;
    return list.show(question, question.rated ? unrated : whenEmpty);
  }

  function apply() {
    const filter = readControls();
    for (const [key, value] of Object.entries(filter)) {
      if (value === defaults[/** @type {keyof Filter} */ (key)]) query.delete(key);
      else query.set(key, value);
    }
    const shown = show(filter);
    setQuery(query);
    return shown;
  }

  const form = h(
    "div",
    { class: "filter", role: "search", "aria-label": "Filter the games", onchange: apply },
    name === undefined && field("Player", controls.name),
    field("Opponent", controls.opponent),
    field("Result", controls.result),
    field("Ending", controls.cause),
    field("Games", controls.rated),
    h(
      "datalist",
      { id: "opponents" },
      opponents.map((value) => h("option", { value })),
    ),
  );
  await show(readControls());
  return { element: h("div", {}, form, list.element), refresh: list.refresh };
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/**
 * @param {string} value
 * @param {string} [list]
 * @returns {HTMLInputElement}
 */
const textInput = (value, list) =>
  h("input", {
    type: "text",
    value,
    list,
    placeholder: "Anyone",
    maxlength: MAX_TEXT_CHARS,
    autocapitalize: "none",
    spellcheck: "false",
  });

/**
 * An address may hold a value that is not on offer, such as two causes. It is shown as it is.
 * @param {Record<string, string>} labels
 * @param {string} chosen
 * @returns {HTMLSelectElement}
 */
function select(labels, chosen) {
  const offered = Object.hasOwn(labels, chosen) ? labels : { ...labels, [chosen]: chosen };
  const options = Object.entries(offered).map(([value, label]) =>
    h("option", { value, selected: value === chosen }, label[0].toUpperCase() + label.slice(1)),
  );
  return h("select", {}, options);
}
