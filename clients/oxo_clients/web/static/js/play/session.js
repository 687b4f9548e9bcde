// @ts-check
// This tab's session as a player. It outlives the page that shows it, and any one connection.
//
// What the player has asked for is kept until the server has answered it: a seek, a move or a
// resignation. Each new connection first learns whether the game is still on, and then repeats it.

import { ask, plainMessage } from "../api.js";
import { sentence } from "../words.js";
import { Connection } from "./connection.js";
import { LiveGame } from "./game.js";
import { watchForGame } from "./missed_game.js";
import { findPlayer, guestName, newPlayer, savePlayer } from "./player.js";

/** @import { Replay } from "../types.js" */

/**
 * @typedef {object} Seek
 * @property {string} game
 * @property {string} [opponent]
 * @property {string} [tc]
 * @property {number} [seat]
 * @property {{ Level: number }} [options]
 * @property {boolean} [immediate]
 *
 * @typedef {{ name: string, game: string, tc: string, opponent?: string, seat?: number }} OpenSeek
 * @typedef {{ clients: string[], bots: string[], seeks: OpenSeek[], omitted?: number }} Lobby
 * @typedef {{ name: string, game: string, tc: string, challenge_id: string }} Challenge
 */

const RESULT_RETRY_MS = 1000;
// The server stores a forfeited game a moment after it has let its player go.
const RESULT_TRIES = 4;

class Session extends EventTarget {
  /** @type {"connecting" | "joining" | "online" | "lost"} */
  state = "connecting";
  /** @type {Lobby | null} */
  lobby = null;
  /** @type {Seek | null} */
  seek = null;
  /** @type {Challenge | null} */
  challenge = null;
  /** @type {{ name: string, reason: string } | null} the last challenge, if it ended unanswered */
  cancelled = null;
  /** @type {LiveGame | null} */
  game = null;
  /** This and `notice` are whole sentences. */
  problem = "";
  notice = "";
  player = newPlayer();
  /** This settles once `player` is the one that this tab had, or has taken over. */
  restored = this.#restore();
  /** @type {Connection | null} */
  #connection = null;
  /** @type {{ move: string, ply: number, go: LiveGame["go"] } | null} */
  #unconfirmed = null;
  /** @type {ReturnType<typeof watchForGame> | null} set while a game may begin at any moment */
  #findMissedGame = null;
  #nextFrame = 0;

  connect() {
    this.#connection ??= new Connection(
      (message) => this.#hear(message),
      () => this.#lost(),
    );
  }

  /** @param {string} name */
  rename(name) {
    localStorage.name = this.player.name = name;
    this.#connection?.close();
    this.#connection = this.seek = this.challenge = this.#findMissedGame = null;
    this.state = "connecting";
    this.connect();
    this.#clearAndUpdate();
  }

  /** @param {Seek} seek */
  startSeeking(seek) {
    this.seek = seek;
    this.challenge = this.cancelled = null;
    this.#act("seek", seek);
  }

  stopSeeking() {
    this.seek = this.#findMissedGame = null;
    this.#act("leave");
  }

  /** @param {"accept" | "decline"} answer */
  answerChallenge(answer) {
    const id = this.challenge?.challenge_id;
    this.challenge = null;
    this.#act(answer, { challenge_id: id });
  }

  /** @param {string} move */
  move(move) {
    const { game } = this;
    if (!game?.go) return;
    const { go } = game;
    this.#unconfirmed = { move, ply: game.moves.length, go };
    game.go = null;
    this.#act("bestmove", { id: go.id, move });
  }

  resign() {
    this.player.isResigning = true;
    savePlayer(this.player);
    this.#act("resign", { game_id: this.game?.about.game_id });
  }

  seeResult() {
    if (this.player.hasSeenResult || document.hidden) return;
    this.player.hasSeenResult = true;
    savePlayer(this.player);
  }

  /** Puts a finished game away. */
  closeGame() {
    this.#setGame(null);
    this.refreshLobby();
    if (this.seek) this.stopSeeking();
    else this.#clearAndUpdate();
  }

  refreshLobby() {
    if (this.state === "online") this.#connection?.send("list");
  }

  async #restore() {
    this.player = await findPlayer();
    if (this.player.about) {
      this.game = new LiveGame(this.player.about);
      this.game.loseTouch();
      this.connect();
    }
    savePlayer(this.player);
  }

  /** @param {LiveGame | null} game */
  #setGame(game) {
    [this.game, this.#unconfirmed, this.#findMissedGame] = [game, null, null];
    Object.assign(this.player, {
      about: game?.about ?? null,
      isResigning: false,
      hasSeenResult: false,
    });
    savePlayer(this.player);
  }

  /**
   * @param {string} type
   * @param {object} [fields]
   */
  #act(type, fields) {
    if (this.state === "online") this.#send(type, fields);
    this.#clearAndUpdate();
  }

  /**
   * @param {string} type
   * @param {object} [fields]
   */
  #send(type, fields) {
    if (type === "seek" || type === "accept") this.#findMissedGame = watchForGame(this.player.name);
    this.#connection?.send(type, fields);
  }

  /** @param {string} text the server's words, which may start with the opponent's name */
  #sentence(text) {
    const [plain, opponent] = [plainMessage(text), this.seek?.opponent];
    return opponent && plain.startsWith(opponent) ? `${plain}.` : sentence(plain);
  }

  #clearAndUpdate() {
    this.problem = this.notice = "";
    this.#update();
  }

  #update() {
    cancelAnimationFrame(this.#nextFrame);
    this.dispatchEvent(new Event("change"));
  }

  /** @param {any} message */
  #hear(message) {
    switch (message.type) {
      case "oxi":
        this.#logIn();
        return;
      case "welcome":
        this.state = "joining";
        this.player.name = message.name;
        savePlayer(this.player);
        // If our game is still on, its position comes before the answer to this.
        this.#connection?.send("isready");
        return;
      case "readyok":
        if (this.state !== "joining") return;
        this.#resume();
        break;
      case "lobby":
        this.lobby = message;
        break;
      case "challenge":
        [this.challenge, this.cancelled] = [message, null];
        break;
      case "cancelled":
        if (this.challenge?.challenge_id === message.challenge_id) this.challenge = null;
        this.cancelled = message;
        break;
      case "notice":
        this.notice = this.#sentence(message.message);
        break;
      case "error":
        this.#refused(message);
        break;
      case "newgame":
        this.#started(message);
        break;
      case "moved":
      case "position":
        // These come in bursts, faster than a screen is drawn.
        this.game?.hear(message);
        cancelAnimationFrame(this.#nextFrame);
        this.#nextFrame = requestAnimationFrame(() => this.#update());
        return;
      default:
        this.game?.hear(message);
        if (message.type === "result") this.problem = this.notice = "";
    }
    this.#update();
  }

  #logIn() {
    const { name, resume } = this.player;
    this.#connection?.send("id", { name, resume, live: true, explicit_accept: true });
  }

  /** @param {any} newgame */
  #started(newgame) {
    if (this.game?.about.game_id !== newgame.game_id || this.game?.verdict) {
      const { frame: _, ...about } = newgame;
      this.#setGame(new LiveGame(about));
    }
    this.game?.hear(newgame);
    this.seek = this.challenge = this.cancelled = null;
    this.problem = this.notice = "";
  }

  #resume() {
    const { game } = this;
    this.state = "online";
    if (game?.isStale) {
      this.#fetchResult(game);
    } else if (game && !game.verdict) {
      if (this.player.isResigning) this.resign();
      else if (this.#unconfirmed?.ply === game.moves.length) this.move(this.#unconfirmed.move);
    }
    this.refreshLobby();
    this.#resumeSeeking();
  }

  /** Asks for a game again, unless the request has already led to one. */
  async #resumeSeeking() {
    const [find, seek] = [this.#findMissedGame, this.seek];
    if (!find) {
      if (seek) this.#send("seek", seek);
      return;
    }
    const about = await find().catch((error) => {
      console.warn("a game that was played meanwhile cannot be looked for:", error);
      return null;
    });
    if (this.#findMissedGame !== find || this.state !== "online") return;
    this.#findMissedGame = null;
    if (about) {
      const game = new LiveGame(about);
      game.loseTouch();
      this.seek = null;
      this.#setGame(game);
      this.#fetchResult(game);
    } else if (this.seek) {
      this.#send("seek", this.seek);
    } else {
      this.problem = "The connection was lost before a game could begin.";
    }
    this.#update();
  }

  /**
   * @param {LiveGame} game one that ended while we were not connected
   * @param {number} tries
   */
  async #fetchResult(game, tries = 1) {
    const { game_id: id, seat, players } = game.about;
    const isWanted = () => this.game === game && game.isStale && this.state === "online";
    if (!isWanted()) return;
    let isGone;
    try {
      /** @type {Replay} */
      const replay = await ask(`replay/${encodeURIComponent(id)}`, { seat });
      // A server that was started on another database uses the same ids for other games.
      isGone = String(replay.game.players) !== String(players);
      if (!isGone) game.endAs(replay);
      this.problem = "";
    } catch (/** @type {any} */ error) {
      isGone = error.status === 404 && tries >= RESULT_TRIES;
      if (error.status !== 404) this.problem = `Its result cannot be read yet: ${error.message}.`;
      if (!isGone) setTimeout(() => this.#fetchResult(game, tries + 1), RESULT_RETRY_MS);
    }
    if (isGone && isWanted()) {
      this.#setGame(null);
      this.problem = "Your last game is over, and this server has no record of it.";
    }
    this.#update();
  }

  /** @param {{ code: string, message: string, request?: string }} error */
  #refused({ code, message, request }) {
    this.problem = this.#sentence(message);
    if (request === "id") {
      this.#refusedName(code);
    } else if (code === "name_taken") {
      // Another tab has taken over. To come back as the same player would throw that one out.
      this.player = newPlayer(guestName());
      this.#setGame(null);
      this.problem = "You have gone on in another tab, so this one has a new name.";
    } else if (request === "seek") {
      this.seek = this.#findMissedGame = null;
      this.refreshLobby();
    } else if (request === "accept" || request === "decline") {
      [this.problem, this.#findMissedGame] = ["That challenge has ended.", null];
    } else if (request === "resign") {
      this.problem = ""; // The game ended first, and its result says how.
    } else if (code === "illegal" && this.game) {
      this.game.go = this.#unconfirmed?.go ?? null;
      this.#unconfirmed = null;
    }
  }

  /** @param {string} code */
  #refusedName(code) {
    if (code === "limit") {
      this.#connection?.retry();
      return;
    }
    if (code === "malformed") localStorage.removeItem("name");
    if (code === "unauthorized") this.problem = `The name ${this.player.name} is registered.`;
    [this.player.name, this.seek] = [guestName(), null];
    this.#logIn();
  }

  #lost() {
    this.game?.loseTouch();
    [this.state, this.challenge] = ["lost", null];
    this.#update();
  }
}

export const session = new Session();
