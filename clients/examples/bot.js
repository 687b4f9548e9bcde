// A whole bot for Node.js. It plays every game: it strikes any OXO, and otherwise moves at random.
//
//     oxo match "cmd:node bot.js" random

const readline = require("node:readline");

const send = (message) => process.stdout.write(JSON.stringify(message) + "\n");

function choose(legal) {
  const strike = legal.find((move) => move.includes("-"));
  return strike ?? legal[Math.floor(Math.random() * legal.length)];
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const message = JSON.parse(line);
  switch (message.type) {
    case "oxi":
      return send({ type: "id", name: "node-bot" });
    case "isready":
      return send({ type: "readyok" });
    case "go":
      return send({ type: "bestmove", id: message.id, move: choose(message.legal) });
    case "quit":
      process.exit();
  }
});
