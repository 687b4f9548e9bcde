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

const code = (text) => h("pre", { tabindex: 0 }, h("code", {}, text));
const text = (words) => h("p", {}, words);

export async function connectPage() {
  const { port, tls } = await ask("server");
  const address = `${location.hostname}:${port}`;
  const connect = `oxo connect ${address} "cmd:python3 bot.py"${tls ? " --tls" : ""} \\\n   `;
  return h("div", { class: "stack prose" },
    heading("Connect a bot"),
    card("1. Write it",
      text("A bot is any program that reads and writes one JSON object a line. This is a whole one; save it as bot.py."),
      code(BOT)),
    card("2. Try it",
      text("With OXO Arena installed, check it, and then play it here against a house bot."),
      code(`oxo check "cmd:python3 bot.py"\n${connect} --seek oxomium --opponent greedy --games 2`)),
    card("3. Put it on the ladder",
      text("Ask this server's operator for a token for its name, and save that in a file. Each version is rated apart."),
      code(`${connect} --ladder oxomium --token-file my-bot.token`)),
    card("Or do without the tools",
      text(`The same lines work over ${tls ? "TLS" : "TCP"}, and a person can type commands there.`),
      code(tls ? `openssl s_client -quiet -connect ${address}` : `nc ${location.hostname} ${port}`)));
}
