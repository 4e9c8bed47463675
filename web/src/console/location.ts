import { useState } from "preact/hooks";
import { useListener } from "../lib/hooks";

/** Place is what the URL's fragment says, as in `#/worlds/ID?q=text`. */
interface Place {
  path: string[];
  query: URLSearchParams;
}

/** link makes the address of a view. Empty values are left out of its query. */
export function link(path: string[], query: Record<string, string> = {}): string {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return `#/${path.map(encodeURIComponent).join("/")}${search && `?${search}`}`;
}

/** refine changes the query of the view that is shown, without a new history entry. */
export function refine(changes: Record<string, string>): void {
  const { path, query } = here();
  history.replaceState(null, "", link(path, { ...Object.fromEntries(query), ...changes }));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** usePlace follows the URL's fragment. */
export function usePlace(): Place {
  const [place, setPlace] = useState(here);
  useListener(window, "hashchange", () => setPlace(here()));
  return place;
}

function here(): Place {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  return { path: path.split("/").filter(Boolean).map(decode), query: new URLSearchParams(query.join("?")) };
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
