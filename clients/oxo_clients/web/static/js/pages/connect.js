// @ts-check
// How to put a bot on this server.

import { ask } from "../api.js";
import { card, h, heading } from "../dom.js";

const BOT = `import json, random, sys

def send(**message):
    print(json.dumps(message), flush=True)

for line in sys.stdin:
    message = json.loads(line)
    match message["type"]:
        case "oxi":
            send(type="id", name="my-bot", version="1")
        case "isready":
            send(type="readyok")
        case "go":
            move = random.choice(message["legal"])
            send(type="bestmove", id=message["id"], move=move)`;

/** @param {...string} lines */
const code = (...lines) => h("pre", { tabindex: 0 }, h("code", {}, lines.join("\n")));

/** @param {...unknown} words */
const text = (...words) => h("p", {}, words);

/** @param {string} word */
const literal = (word) => h("code", {}, word);

export async function connectPage() {
  const { port, tls } = await ask("server");
  const address = `${location.hostname}:${port}`;
  const connect = `oxo connect ${address} "cmd:python3 bot.py"${tls ? " --tls" : ""} \\`;
  const install = card(
    "1. Install the tools",
    text(
      "You need Python 3.11 or later, on Linux or macOS. OXO Arena is not on PyPI, so get a copy ",
      "of its source, for instance from this server's operator. In that folder, run:",
    ),
    code("python3 -m venv .venv", ". .venv/bin/activate", "pip install ."),
    text("That gives this shell the command ", literal("oxo"), "."),
  );
  const write = card(
    "2. Write a bot",
    text(
      "A bot is any program that reads and writes one JSON object a line. This is a whole one; ",
      "save it as bot.py.",
    ),
    code(BOT),
  );
  const tryIt = card(
    "3. Try it",
    text("Check it, and then play it here against a house bot. This needs no token."),
    code(
      'oxo check "cmd:python3 bot.py"',
      connect,
      "    --seek oxomium --opponent greedy --games 2",
    ),
  );
  const ladder = card(
    "4. Put it on the ladder",
    text(
      "Rated games need a token, which proves that a name is yours. Ask this server's operator ",
      "for one. They make it beside the server's database, and send you the file:",
    ),
    code("oxo token my-bot > my-bot.token"),
    text("Keep it secret, and give it with the same name. Each version of a bot is rated apart."),
    code(connect, "    --name my-bot --token-file my-bot.token --ladder oxomium"),
  );
  const byHand = card(
    "Or do without the tools",
    text(`The same lines work over ${tls ? "TLS" : "TCP"}, and a person can type commands there.`),
    code(tls ? `openssl s_client -quiet -connect ${address}` : `nc ${location.hostname} ${port}`),
    text("A bot that connects by itself gives its token when it says who it is:"),
    code(
      '{"type": "id", "name": "my-bot", "version": "1", "token": "oxo_…"}',
      '{"type": "ladder", "game": "oxomium"}',
    ),
  );
  const steps = [install, write, tryIt, ladder, byHand];
  return h("div", { class: "stack prose" }, heading("Connect a bot"), steps);
}
