import { Problem } from "../problem.js";
/** Reads the assignment that the manager puts in a game's environment. */
export function fromEnv() {
    const { WORLDTREE_URL, JWT_TOKEN, SESSION_ID, MAP } = process.env;
    if (WORLDTREE_URL && JWT_TOKEN)
        return { WORLDTREE_URL, JWT_TOKEN, SESSION_ID, MAP };
    const key = WORLDTREE_URL ? "JWT_TOKEN" : "WORLDTREE_URL";
    const remedy = "a game server is started by worldtree, so name this program in a build's command and join a world";
    throw new Problem("invalid", `${key} is not set; ${remedy}`);
}
/** The number to listen on for one of the build's ports: "game" reads PORT_GAME. */
export function port(name) {
    const key = `PORT_${name.toUpperCase().replaceAll("-", "_")}`;
    const text = process.env[key];
    if (!text)
        throw new Problem("invalid", `${key} is not set; add ${JSON.stringify(name)} to the build's ports`);
    if (/^[1-9]\d*$/.test(text) && Number(text) <= 65535)
        return Number(text);
    throw new Problem("invalid", `${key} must be a number from 1 to 65535`);
}
/** The address to listen on, or undefined for every address, as Node's servers take it. */
export function bindAddress() {
    return process.env.WORLDTREE_BIND || undefined;
}
