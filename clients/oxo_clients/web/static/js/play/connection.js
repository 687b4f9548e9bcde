// @ts-check
// A connection to the server that notices when it has died, and opens itself again.
//
// A browser may take minutes to report a dead socket, so we ping whenever it has been quiet.

const QUIET_MS = 4000;
const ANSWER_MS = 5000;
const CHECK_MS = 1000;
const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [500, 4000];
// With this, the web process adds a frame to each message about a game.
const SUBPROTOCOL = "oxo-page";
// A server that is turning us away sends only these.
const REFUSALS = ["oxi", "error", "quit"];

export class Connection {
  #onMessage;
  #onLost;
  /** @type {WebSocket | null} */
  #socket = null;
  #heardAt = 0;
  /** @type {number | null} since when an answer has been due */
  #askedAt = null;
  #pauseMs = FIRST_PAUSE_MS;
  #timer = 0;
  /** When the network is back, there is no need to wait for a pause or a ping. */
  #onOnline = () => {
    this.#drop();
    this.#onLost();
    this.#open();
  };

  /**
   * @param {(message: any) => void} onMessage is given `oxi` first, on each new socket
   * @param {() => void} onLost
   */
  constructor(onMessage, onLost) {
    this.#onMessage = onMessage;
    this.#onLost = onLost;
    addEventListener("online", this.#onOnline);
    this.#open();
  }

  /**
   * A message is dropped if the socket is not open, so whoever needs it sends it again after `oxi`.
   * @param {string} type
   * @param {object} fields
   */
  send(type, fields = {}) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return;
    this.#socket.send(JSON.stringify({ type, ...fields }));
  }

  close() {
    removeEventListener("online", this.#onOnline);
    this.#drop();
  }

  /** Gives this socket up, and opens another after a pause. */
  retry() {
    this.#drop();
    this.#timer = setTimeout(() => this.#open(), this.#pauseMs);
    this.#pauseMs = Math.min(2 * this.#pauseMs, LONGEST_PAUSE_MS);
    this.#onLost();
  }

  #drop() {
    clearTimeout(this.#timer);
    if (!this.#socket) return;
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = null;
  }

  #open() {
    this.#socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws`, SUBPROTOCOL);
    this.#socket.onmessage = ({ data }) => this.#hear(JSON.parse(data));
    this.#socket.onclose = () => this.retry();
    // On a slow network, opening takes longer than a ping does.
    this.#askedAt = performance.now() + ANSWER_MS;
    this.#check();
  }

  /** @param {{ type: string }} message */
  #hear(message) {
    [this.#heardAt, this.#askedAt] = [performance.now(), null];
    if (!REFUSALS.includes(message.type)) this.#pauseMs = FIRST_PAUSE_MS;
    if (message.type === "isready") this.send("readyok");
    else this.#onMessage(message);
  }

  #check() {
    const now = performance.now();
    if (this.#askedAt !== null && now - this.#askedAt >= ANSWER_MS) {
      this.retry();
      return;
    }
    if (this.#askedAt === null && now - this.#heardAt >= QUIET_MS) {
      this.#askedAt = now;
      this.send("isready");
    }
    this.#timer = setTimeout(() => this.#check(), CHECK_MS);
  }
}
