/** As much of a WebSocket as browsers and the ws package have in common. */
export interface Socket {
    readonly readyState: number;
    onopen: (() => void) | null;
    onmessage: ((event: {
        data: unknown;
    }) => void) | null;
    onerror: (() => void) | null;
    onclose: (() => void) | null;
    send(text: string): void;
    close(): void;
    /** Only in ws, whose close waits for a peer that may be gone. */
    terminate?(): void;
}
/** Opens sockets. The entry for Node replaces `open`. */
export declare const sockets: {
    open: (url: string) => Socket;
};
export declare function discard(socket: Socket): void;
