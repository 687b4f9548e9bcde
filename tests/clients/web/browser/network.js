// @ts-check
// A network that can die without a word: neither end of an open socket is told.

let isCut = false;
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
  }

  /** @param {string} data */
  send(data) {
    if (!this.isDead) super.send(data);
  }

  close() {
    if (!this.isDead) super.close();
  }
}

Object.assign(window, {
  WebSocket: SilentSocket,
  cutNetwork() {
    isCut = true;
    for (const socket of sockets) socket.isDead = true;
  },
  mendNetwork() {
    isCut = false;
  },
});
