import { useCallback, useEffect, useMemo, useRef, useState } from "preact/hooks";
import { asProblem, get, type Answer, type Params, type Problem } from "./api";
import { useEvents } from "./events";
import type { paths } from "./schema";

export interface Load<T> {
  /** The last answer. It stays while another is fetched, even for other deps, unless that one fails. */
  data: T | undefined;
  error: Problem | undefined;
  loading: boolean;
  /** Fetches again. Calls made during a fetch add up to one more after it. */
  reload: () => void;
}

interface LoadOptions {
  /** Milliseconds between reloads, while the page is visible. */
  every?: number;
}

/** Fetches when deps change, on a resync, and again after a failure that may pass. */
export function useLoad<T>(
  fetcher: (signal: AbortSignal) => Promise<T>,
  deps: readonly unknown[],
  { every }: LoadOptions = {},
): Load<T> {
  const [state, setState] = useState<Omit<Load<T>, "reload">>({ data: undefined, error: undefined, loading: true });
  const latest = useRef(fetcher);
  latest.current = fetcher;
  const runner = useRef<() => void>(undefined);

  useEffect(() => {
    const abort = new AbortController();
    let timer: number | undefined;
    let data: T | undefined;
    let busy = false;
    let again = false;
    const later = (ms: number): void => {
      timer = setTimeout(() => (document.hidden ? later(1000) : void run()), ms);
    };
    async function run(): Promise<void> {
      again = busy;
      if (busy) return;
      busy = true;
      clearTimeout(timer);
      setState((old) => ({ ...old, loading: true }));
      let error: Problem | undefined;
      try {
        data = await latest.current(abort.signal);
      } catch (cause) {
        error = asProblem(cause);
      }
      busy = false;
      if (abort.signal.aborted) return;
      setState({ data, error, loading: false });
      if (error?.passing) later(((error.retryAfter ?? 2) + Math.random()) * 1000);
      else if (again) void run();
      else if (every) later(every);
    }
    runner.current = () => void run();
    void run();
    return () => {
      runner.current = undefined;
      abort.abort();
      clearTimeout(timer);
    };
  }, [...deps, every]);

  const reload = useCallback(() => runner.current?.(), []);
  useEvents((event) => event.type === "resync" && reload());
  return { ...state, reload };
}

/** useLoad for one route. */
export function useGet<P extends keyof paths>(path: P, params: Params<P>, options?: LoadOptions): Load<Answer<P>> {
  return useLoad((signal) => get(path, params, signal), [path, JSON.stringify(params)], options);
}

interface Page<T> {
  items: T[] | null;
  next_cursor?: string | null;
}

export interface Pages<T> extends Load<{ items: T[]; next_cursor?: string }> {
  items: T[];
  hasMore: boolean;
  /** Adds the next page, if there is one. */
  more: () => void;
}

/** useLoad for a list with cursors. A reload reads again as many pages as are shown. */
export function usePages<T>(
  fetcher: (cursor: string | undefined, signal: AbortSignal) => Promise<Page<T>>,
  deps: readonly unknown[],
  options?: LoadOptions,
): Pages<T> {
  const list = useMemo(() => ({ pages: [] as Page<T>[], grow: false }), [...deps]);
  const load = useLoad(
    async (signal) => {
      const pages = list.grow ? [...list.pages] : [];
      const wanted = Math.max(list.pages.length + Number(list.grow), 1);
      const cursor = (): string | undefined => pages.at(-1)?.next_cursor || undefined;
      while (pages.length === 0 || (pages.length < wanted && cursor())) pages.push(await fetcher(cursor(), signal));
      if (pages.length > list.pages.length || !cursor()) list.grow = false;
      list.pages = pages;
      return { items: pages.flatMap((page) => page.items ?? []), next_cursor: cursor() };
    },
    [list],
    options,
  );
  const more = (): void => {
    if (list.grow || !list.pages.at(-1)?.next_cursor) return;
    list.grow = true;
    load.reload();
  };
  return { ...load, items: load.data?.items ?? [], hasMore: Boolean(load.data?.next_cursor), more };
}

type Item<P extends keyof paths> = Answer<P> extends Page<infer T> ? T : never;

/** usePages for one route. */
export function useList<P extends keyof paths>(path: P, params: Params<P>, options?: LoadOptions): Pages<Item<P>> {
  const read = (cursor: string | undefined, signal: AbortSignal) =>
    get(path, { ...params, query: { ...params.query, cursor } }, signal) as Promise<Page<Item<P>>>;
  return usePages(read, [path, JSON.stringify(params)], options);
}
