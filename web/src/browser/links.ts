/** inviteLink is this page's address with a world's or a party's code, which stays out of server logs. */
export function inviteLink(kind: "join" | "party", code: string): string {
  return `${location.origin}${location.pathname}#${kind}=${encodeURIComponent(code)}`;
}

/** codeIn takes the code from an invite link, or from the code as it was typed. */
export function codeIn(text: string, kind: "join" | "party"): string {
  const [, fragment] = text.split("#");
  return (new URLSearchParams(fragment).get(kind) ?? text).trim();
}

/** takeFragment reads the address's fragment and removes it, from the history too. */
export function takeFragment(): URLSearchParams {
  const fragment = new URLSearchParams(location.hash.slice(1));
  if (["token", "join", "party"].some((key) => fragment.has(key))) {
    history.replaceState(null, "", location.pathname + location.search);
  }
  return fragment;
}

const scriptable = ["javascript:", "data:", "vbscript:", "blob:", "file:", "about:"];

/** launchable gives a launch URL back if it is absolute and cannot run script in this page. */
export function launchable(text: string | undefined): string | null {
  try {
    const url = new URL(text ?? "");
    return scriptable.includes(url.protocol) ? null : url.href;
  } catch {
    return null;
  }
}
