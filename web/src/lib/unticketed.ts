import { useEffect } from "preact/hooks";
import { api, ok, type Proxy, type Schemas } from "./api";
import { usePages, type Pages } from "./load";

export type Unticketed = Schemas["UnticketedPlayer"];

/** useUnticketed follows the names that a world's games report. One can give way to another with no event. */
export function useUnticketed({ id, players }: Proxy): Pages<Unticketed> {
  const names = usePages(
    (cursor, signal) =>
      ok(api.GET("/v1/proxies/{proxy}/unticketed", { params: { path: { proxy: id }, query: { cursor } }, signal })),
    [id],
    { every: 5000 },
  );
  useEffect(names.reload, [players]);
  return names;
}

/** kickUnticketed asks the game that reports a name to disconnect that player. */
export async function kickUnticketed(proxy: string, name: string, reason?: string): Promise<void> {
  await ok(api.POST("/v1/proxies/{proxy}/unticketed/kick", { params: { path: { proxy } }, body: { name, reason } }));
}
