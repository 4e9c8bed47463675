import { useEffect, useState } from "preact/hooks";
import { client, isToken, Problem, setToken } from "../lib/api";
import { useEvents } from "../lib/events";
import { useListener } from "../lib/hooks";
import { useLoad } from "../lib/load";
import { storage } from "../lib/store";

const { recall, remember } = storage("sessionStorage", "worldtree.");
const expired = "This token has expired. Make a new one, and paste it here.";

/** Session is who uses the console. It has a token but no admin while the manager has not yet answered. */
export interface Session {
  token: string;
  admin?: string;
  /** Why the last token was turned down. */
  refusal?: string;
  /** Why the token could not be checked. It is tried again. */
  error?: Problem;
  signIn: (token: string) => void;
  signOut: () => void;
}

/** useSession signs in with a token from a link, from this tab's storage or from the caller. */
export function useSession(): Session {
  const [{ token, refusal }, setState] = useState<{ token: string; refusal?: string }>(() => ({
    token: keepToken(takeLinked() ?? recall("admin") ?? ""),
  }));
  const change = (next: string, why?: string) => setState({ token: keepToken(next), refusal: why });
  const signIn = (pasted: string) => {
    const next = pasted.trim().replace(/^bearer\s+/i, "").replace(/^.*#token=/, "").replace(/[\s"']/g, "");
    if (isToken(next)) change(next);
    else change("", "That is not a token. A token is three runs of letters and digits, joined by dots.");
  };

  const check = async (signal: AbortSignal) => (token ? { token, ...(await identify(signal)) } : null);
  const me = useLoad(check, [token], { every: 30_000 });
  const known = me.data?.token === token ? me.data : undefined;
  useEffect(() => {
    if (known?.refusal) change("", known.refusal);
  }, [known]);
  useEvents((event) => {
    if (event.type === "error" && event.code === "unauthenticated") me.reload();
  });

  // A link that is opened in a tab which shows the console loads no new page.
  useListener(window, "hashchange", () => {
    const linked = takeLinked();
    if (linked !== null) signIn(linked);
  });

  return { token, refusal, admin: known?.admin, error: me.error, signIn, signOut: () => change("") };
}

async function identify(signal: AbortSignal): Promise<{ admin?: string; refusal?: string }> {
  try {
    const { player, role } = await client.me({ signal });
    if (role === "admin") return { admin: player };
    return { refusal: `This is a ${role}'s token. The console needs an admin's.` };
  } catch (error) {
    if (!(error instanceof Problem) || error.status !== 401) throw error;
    return { refusal: /expired/.test(error.detail) ? expired : `This token was refused: ${error.detail}` };
  }
}

/** takeLinked returns the token in `#token=…`, and removes it from the address and the tab's history. */
function takeLinked(): string | null {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return null;
  history.replaceState(null, "", "#/");
  dispatchEvent(new HashChangeEvent("hashchange"));
  return token.replace(/[^\w.-]/g, "");
}

function keepToken(token: string): string {
  setToken(token || null);
  remember("admin", token || null);
  return token;
}
