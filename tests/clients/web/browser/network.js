// @ts-check
// A network that can die without a word: neither end of an open socket is told.

let isCut = false;
let lastType = "";
/** @type {SilentSocket[]} */
const sockets = [];

class SilentSocket extends WebSocket {
  isDead = isCut;

  /** @param {ConstructorParameters<typeof WebSocket>} args */
  constructor(...args) {
    super(...args);
    sockets.push(this);
    for (const kind of ["message", "close"]) {
      this.addEventListener(kind, (event) => this.isDead && event.stopImmediatePropagation());
    }
    this.addEventListener("message", ({ data }) => JSON.parse(data).type === lastType && cut());
  }

  /** @param {string} data */
  send(data) {
    if (!this.isDead) super.send(data);
  }

  close() {
    if (!this.isDead) super.close();
  }
}

function cut() {
  [isCut, lastType] = [true, ""];
  for (const socket of sockets) socket.isDead = true;
}

Object.assign(window, {
  WebSocket: SilentSocket,
  cutNetwork: cut,
  /** @param {string} type that of the last message to get through */
  cutNetworkAfter(type) {
    lastType = type;
  },
  mendNetwork() {
    isCut = false;
  },
});
