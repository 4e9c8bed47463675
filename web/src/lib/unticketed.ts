import { useEffect } from "preact/hooks";
import { api, ok, type Proxy } from "./api";
import { useList } from "./load";

/** Follows the names that a world's games report. It also polls, since one may replace another with no event. */
export function useUnticketed({ id, players }: Proxy) {
  const names = useList("/v1/proxies/{proxy}/unticketed", { path: { proxy: id } }, { every: 5000 });
  useEffect(names.reload, [players]);
  return names;
}

/** kickUnticketed asks the game that reports a name to disconnect that player. */
export async function kickUnticketed(proxy: string, name: string, reason?: string): Promise<void> {
  await ok(api.POST("/v1/proxies/{proxy}/unticketed/kick", { params: { path: { proxy } }, body: { name, reason } }));
}
