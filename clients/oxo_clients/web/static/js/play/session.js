// This tab's connection as a player. It outlives the page that shows it, and a reload.

import { openSocket } from "../api.js";
import { LiveGame } from "./game.js";

const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [500, 10_000];

const randomHex = (bytes) =>
  [...crypto.getRandomValues(new Uint8Array(bytes))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

class Session extends EventTarget {
  name = null;
  lobby = null;
  seek = null;
  lastSeek = null;
  challenge = null;
  cancelled = null;
  game = null;
  problem = "";
  notice = "";
  #socket = null;
  #pauseMs = FIRST_PAUSE_MS;
  #wanted = null;
  #farewell = null;
  #nextFrame = null;

  connect() {
    sessionStorage.resume ??= randomHex(16);
    this.#wanted ??= sessionStorage.name ?? localStorage.name ?? `guest-${randomHex(2)}`;
    this.#socket ??= openSocket((message) => this.#hear(message), () => this.#lost());
  }

  rename(name) {
    this.#socket?.close();
    this.#socket = this.name = this.seek = this.challenge = null;
    localStorage.name = this.#wanted = name;
    this.problem = "";
    this.connect();
  }

  /** Before the login is done, the seek waits for it. */
  startSeeking(seek) {
    this.seek = this.lastSeek = seek;
    this.game = this.challenge = this.cancelled = null;
    this.#act("seek", seek);
  }

  stopSeeking() {
    this.seek = null;
    this.#act("leave");
  }

  accept(id) {
    this.challenge = this.lastSeek = null;
    this.#act("accept", { challenge_id: id });
  }

  decline(id) {
    this.challenge = null;
    this.#act("decline", { challenge_id: id });
  }

  move(move) {
    this.game.sent = this.game.go;
    this.game.go = null;
    this.#act("bestmove", { id: this.game.sent.id, move });
  }

  resign() {
    this.#act("resign", { game_id: this.game.about.game_id });
  }

  update(changes) {
    cancelAnimationFrame(this.#nextFrame);
    Object.assign(this, changes);
    this.dispatchEvent(new Event("change"));
  }

  refreshLobby() {
    if (this.name) this.#socket.send("list");
  }

  #act(type, fields) {
    if (this.name) this.#socket.send(type, fields);
    this.update({ problem: "", notice: "" });
  }

  #hear(message) {
    switch (message.type) {
      case "oxi":
        return this.#logIn();
      case "isready":
        return this.#socket.send("readyok");
      case "welcome":
        this.#welcomed(message.name);
        break;
      case "lobby":
        this.lobby = message;
        break;
      case "challenge":
        this.challenge = message;
        this.cancelled = null;
        break;
      case "cancelled":
        if (this.challenge?.challenge_id === message.challenge_id) this.challenge = null;
        this.cancelled = message;
        break;
      case "quit":
        this.#farewell = message.reason;
        break;
      case "notice":
        this.notice = message.message;
        break;
      case "newgame":
        this.game = new LiveGame(message);
        this.seek = this.challenge = this.cancelled = null;
        this.problem = this.notice = "";
        sessionStorage.playing = "yes";
        break;
      case "error":
        this.#refused(message);
        break;
      case "moved":
      case "position":
        // These come in bursts, faster than a screen is drawn.
        this.game?.hear(message);
        cancelAnimationFrame(this.#nextFrame);
        this.#nextFrame = requestAnimationFrame(() => this.update());
        return;
      default:
        this.game?.hear(message);
        if (this.game?.result) sessionStorage.removeItem("playing");
    }
    return this.update();
  }

  #logIn() {
    this.#socket.send("id", { name: this.#wanted, live: true, resume: sessionStorage.resume, explicit_accept: true });
  }

  #welcomed(name) {
    this.name = sessionStorage.name = name;
    this.#pauseMs = FIRST_PAUSE_MS;
    // If it is still on, `newgame` follows.
    if (this.game && !this.game.result) this.update({ game: null, problem: this.#farewell ?? "your game ended while you were away" });
    else if (this.problem.startsWith("the connection")) this.problem = "";
    this.#farewell = null;
    sessionStorage.removeItem("playing");
    if (this.seek) this.#socket.send("seek", this.seek);
    this.refreshLobby();
  }

  #refused({ code, message, request }) {
    this.problem = message;
    if (request === "id") {
      this.#wanted = `guest-${randomHex(2)}`;
      this.seek = null;
      if (code === "malformed") localStorage.removeItem("name");
      if (code !== "limit") this.#logIn();
    } else if (code === "name_taken") {
      // A copy of this tab has taken over. To come back as the same player would throw that out.
      sessionStorage.resume = randomHex(16);
      this.#wanted = `guest-${randomHex(2)}`;
      this.game = null;
    }
    if (request === "seek") this.seek = null;
    if (code === "illegal") this.game.go = this.game.sent;
  }

  #lost() {
    if (this.game) this.game.go = null;
    setTimeout(() => this.connect(), this.#pauseMs);
    this.#pauseMs = Math.min(2 * this.#pauseMs, LONGEST_PAUSE_MS);
    this.#socket = null;
    this.update({ name: null, challenge: null, problem: "the connection was lost; trying again" });
  }
}

export const session = new Session();
