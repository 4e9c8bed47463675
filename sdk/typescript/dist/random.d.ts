/** 128 random bits in hex. crypto.randomUUID is missing from pages that are not served over TLS. */
export declare function randomText(): string;
