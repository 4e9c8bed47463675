import { Problem } from "../lib/api";
import { plainly, sentence, span } from "../lib/format";

const refusals: Record<string, string> = {
  unauthenticated: "Your sign-in is not valid, or has expired.",
  password_required: "This world needs a password.",
  wrong_password: "That is the wrong password.",
  no_character: "You need a character first. Join a world of this kind from the list to make one.",
  proxy_closed: "This world is closed to new arrivals. Try again later.",
  proxy_ended: "This world has ended for good.",
  zone_not_open: "That part of the world cannot be entered from here.",
  version_mismatch: "This world runs another version of the game.",
  unreachable: "The server cannot be reached. Check your connection and try again.",
  unavailable: "The server is busy. Try again in a moment.",
};

/** explain puts an error in a player's words. `wordings` replaces the usual ones, by code, and labels fields. */
export function explain(error: unknown, wordings: Record<string, string> = {}): string {
  if (!(error instanceof Problem)) return error instanceof Error ? error.message : String(error);
  if (error.code === "rate_limited") {
    return `Too many tries. Wait ${error.retryAfter ? span(error.retryAfter) : "a moment"} and try again.`;
  }
  const detail = error.code === "maintenance" ? error.detail : plainly(error.detail, wordings);
  return wordings[error.code] ?? refusals[error.code] ?? sentence(detail);
}
