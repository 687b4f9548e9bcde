// The server: questions over HTTP, and OXI over a socket.

export async function ask(path, fields = {}) {
  const given = Object.entries(fields).filter(([, value]) => value !== null && value !== undefined);
  const response = await fetch(`/api/${path}?${new URLSearchParams(given)}`).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!response?.ok || !answer) throw new Error(answer?.message ?? "the server cannot be reached");
  return answer;
}

export function openSocket(onMessage, onClose) {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws`);
  socket.onmessage = (event) => onMessage(JSON.parse(event.data));
  socket.onclose = onClose;
  return {
    send(type, fields = {}) {
      if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ type, ...fields }));
    },
    close() {
      socket.onmessage = socket.onclose = null;
      socket.close();
    },
  };
}
