import { Problem } from "./problem.js";
import { randomText } from "./random.js";
/** JSON that is kept as text, so that a save comes back as it was sent, with no number rounded. */
export class Json {
    /** The text, without white space between its tokens. */
    text;
    constructor(text) {
        try {
            JSON.parse(text);
        }
        catch (cause) {
            throw new Problem("invalid", "the text is not JSON; to encode a value, use Json.of", { cause });
        }
        this.text = outsideStrings(text, (part) => part.replace(/\s+/g, ""));
    }
    /** Encodes a value, which may hold bigints and other Json. What JSON.stringify would lose is refused. */
    static of(value) {
        return value instanceof Json ? value : new Json(stringify(value));
    }
    /** The value, which is null if nothing was saved. With `bigint`, integers past 2^53 - 1 are bigints. */
    parse({ bigint = false } = {}) {
        if (!bigint)
            return JSON.parse(this.text);
        const mark = randomText();
        const quote = (number) => /^-?\d+$/.test(number) && !Number.isSafeInteger(Number(number)) ? `"${mark}${number}"` : number;
        const marked = outsideStrings(this.text, (part) => part.replace(/-?\d[\d.eE+-]*/g, quote));
        return JSON.parse(marked, (_, value) => typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value);
    }
    toJSON() {
        return this.parse();
    }
}
/** JSON.stringify for values that may hold bigints and Json. */
export function stringify(value) {
    const verbatim = [];
    let mark;
    const text = JSON.stringify(value, function (key, encoded) {
        const given = this[key];
        if (given instanceof Json || typeof given === "bigint") {
            return `${(mark ??= randomText())}${verbatim.push(given instanceof Json ? given.text : String(given)) - 1}`;
        }
        if (isLossy(encoded)) {
            const remedy = "use plain objects, arrays and finite numbers";
            throw new Problem("invalid", `JSON cannot hold what is at ${JSON.stringify(key)}; ${remedy}`);
        }
        return encoded;
    });
    if (text === undefined) {
        throw new Problem("invalid", `JSON cannot hold a value that is ${typeof value}; use null for nothing`);
    }
    if (!mark)
        return text;
    return text.replace(new RegExp(`"${mark}(\\d+)"`, "g"), (_, index) => verbatim[Number(index)] ?? "");
}
function isLossy(value) {
    if (typeof value === "number")
        return !Number.isFinite(value);
    return ArrayBuffer.isView(value) || [Map, Set, Promise, ArrayBuffer].some((type) => value instanceof type);
}
/** Takes one member out of the text of a valid JSON object. A missing one is null. */
export function member(object, name) {
    const key = JSON.stringify(name);
    let depth = 0;
    let start = 0;
    for (let i = 0, last = ""; i < object.length; i++) {
        const char = object[i];
        if (char === '"') {
            const end = endOfString(object, i);
            if (depth === 1)
                last = object.slice(i, end);
            i = end - 1;
        }
        else if (depth === 1 && char === ":" && last === key)
            start = i + 1;
        else if (depth === 1 && start && (char === "," || char === "}"))
            return new Json(object.slice(start, i));
        else if (char === "{" || char === "[")
            depth++;
        else if (char === "}" || char === "]")
            depth--;
    }
    return new Json("null");
}
function outsideStrings(text, change) {
    const parts = [];
    let from = 0;
    for (let quote = text.indexOf('"'); quote >= 0; quote = text.indexOf('"', from)) {
        const end = endOfString(text, quote);
        parts.push(change(text.slice(from, quote)), text.slice(quote, end));
        from = end;
    }
    return parts.join("") + change(text.slice(from));
}
// A regular expression would run out of stack on a string of some megabytes.
function endOfString(text, quote) {
    let i = quote + 1;
    while (i < text.length && text[i] !== '"')
        i += text[i] === "\\" ? 2 : 1;
    return i + 1;
}
