import { every, fill, h } from "../dom.js";
import { Seat } from "../play/seat.js";
import { session } from "../play/session.js";
import { Setup } from "../play/setup.js";

const LOBBY_MS = 2000;

export function playPage({ signal }) {
  const element = h("div", { tabindex: -1, class: "focus-holder" });
  let scene = null;
  let sceneLife = new AbortController();

  function show() {
    if (!scene || (scene.game ?? null) !== session.game) {
      sceneLife.abort();
      sceneLife = new AbortController();
      scene = session.game ? new Seat(session.game, AbortSignal.any([signal, sceneLife.signal])) : new Setup();
      fill(element, scene.element);
      scrollTo(0, 0);
    }
    scene.show();
  }

  session.connect();
  session.addEventListener("change", show, { signal });
  session.refreshLobby();
  every(LOBBY_MS, signal, () => session.game || document.hidden || session.refreshLobby());
  show();
  return element;
}
