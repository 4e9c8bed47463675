/** Opens sockets. The entry for Node replaces `open`. */
export const sockets = {
    open: (url) => new globalThis.WebSocket(url),
};
export function discard(socket) {
    socket.onmessage = socket.onclose = null;
    if (socket.terminate)
        socket.terminate();
    // A browser logs an error for a socket that is closed during its handshake.
    else if (socket.readyState === 0)
        socket.onopen = () => socket.close();
    else
        socket.close();
}
