/** As much of a WebSocket as browsers and the ws package have in common. */
export interface Socket {
  readonly readyState: number;
  onopen: (() => void) | null;
  onmessage: ((event: { data: unknown }) => void) | null;
  onerror: (() => void) | null;
  onclose: (() => void) | null;
  send(text: string): void;
  close(): void;
  /** Only in ws, whose close waits for a peer that may be gone. */
  terminate?(): void;
}

/** Opens sockets. The entry for Node replaces `open`. */
export const sockets = {
  open: (url: string): Socket =>
    new (globalThis as unknown as { WebSocket: new (url: string) => Socket }).WebSocket(url),
};

export function discard(socket: Socket): void {
  socket.onmessage = socket.onclose = null;
  if (socket.terminate) socket.terminate();
  // A browser logs an error for a socket that is closed during its handshake.
  else if (socket.readyState === 0) socket.onopen = () => socket.close();
  else socket.close();
}
