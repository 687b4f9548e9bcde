// The globals that CodinGame gives a JavaScript program. Node loads this file before the program.
// Nothing is read until `readline` is called, so a program may read its input in any other way.
const { readSync } = require("node:fs");
const { StringDecoder } = require("node:string_decoder");

const chunk = Buffer.alloc(4096);
const decoder = new StringDecoder("utf8");
const neverSignalled = new Int32Array(new SharedArrayBuffer(4));
let unread = "";

/** Wait for input, and return how many bytes of `chunk` it fills. At its end, that is 0. */
function readChunk() {
  for (;;) {
    try {
      return readSync(0, chunk);
    } catch (error) {
      // Merely touching `process.stdin` makes the descriptor non-blocking.
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EAGAIN") throw error;
      Atomics.wait(neverSignalled, 0, 0, 1);
    }
  }
}

/** Return the next line of input. */
function readline() {
  while (!unread.includes("\n")) {
    const size = readChunk();
    // The game is over. CodinGame's programs loop for ever, and never look for the end of input.
    if (size === 0) process.exit(0);
    unread += decoder.write(chunk.subarray(0, size));
  }
  const end = unread.indexOf("\n");
  const line = unread.slice(0, end);
  unread = unread.slice(end + 1);
  return line;
}

/**
 * Return a function that prints its arguments as one line, with spaces between them.
 * @param {(line: string) => void} log
 * @returns {(...values: unknown[]) => void}
 */
function printer(log) {
  return (...values) => log(values.map(String).join(" "));
}

Object.assign(globalThis, {
  readline,
  print: printer(console.log),
  printErr: printer(console.error),
});
