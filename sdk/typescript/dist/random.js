/** 128 random bits in hex. crypto.randomUUID is missing from pages that are not served over TLS. */
export function randomText() {
    return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
