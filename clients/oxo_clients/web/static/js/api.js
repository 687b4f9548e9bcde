// Questions to the server, over HTTP.

// The server gives up on a question after a minute, so a longer silence is a dead connection.
const PATIENCE_MS = 70_000;
const SLOW_MS = 5000;
// A clause that names a message of the protocol, as in "; `history` shows those that are".
const WIRE_ADVICE = /(?:; |, or )[^;,`]*`[a-z]+`[^;`]*$/;

/** The server's words without their advice about the protocol, which a page's reader cannot use. */
export function plainMessage(text) {
  if (text.startsWith("bad question: ")) return "this address is not valid";
  return text.replace(WIRE_ADVICE, "");
}

const overdue = new Set();

/** Says on the page that an answer is overdue, for as long as one is. */
async function saidIfSlow(answer) {
  const say = () => {
    const banner = document.getElementById("waiting");
    if (banner) banner.textContent = overdue.size ? "Waiting for the server…" : "";
  };
  const timer = setTimeout(() => say(overdue.add(answer)), SLOW_MS);
  try {
    return await answer;
  } finally {
    clearTimeout(timer);
    if (overdue.delete(answer)) say();
  }
}

/** A failure is an Error whose `status` is the HTTP status, or 0 if nothing answered. */
export async function ask(path, fields = {}) {
  const given = Object.entries(fields).filter(([, value]) => value !== null && value !== undefined);
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await saidIfSlow(fetch(`/api/${path}?${new URLSearchParams(given)}`, { signal }).catch(() => null));
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  const cause = response ? "the server failed to answer" : "the server cannot be reached";
  throw Object.assign(new Error(plainMessage(answer?.message ?? cause)), { status: response?.status ?? 0 });
}
