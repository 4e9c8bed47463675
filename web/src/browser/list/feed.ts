import { asProblem, client, type Event, type Problem } from "../../lib/api";
import { store } from "../../lib/store";
import type { Filters } from "./filters";
import { withChanges, withPage, type Changes, type Listing } from "./listing";

const pageSize = 100;
const maxReread = 2000;
const redrawMs = 100;
const retryMs = 4000;
const empty: Listing = { worlds: [], stale: false };

const flag = (text?: string): boolean | undefined => (text ? text === "true" : undefined);

/** FeedState is what the list shows. `list` is absent until the first answer. */
interface FeedState {
  list?: Listing;
  loading: boolean;
  error?: Problem;
}

/** Feed reads the worlds that pass some filters, page by page, and keeps them current from events. */
export class Feed {
  readonly state = store<FeedState>({ loading: true });
  private filters: Filters = {};
  private player: string | undefined;
  private changes: Changes = new Map();
  private request = new AbortController();
  private redraw: number | undefined;
  private retry: number | undefined;

  /** show starts over with other filters. The old rows stay until the new ones are here. */
  show(filters: Filters, player: string | undefined): void {
    this.filters = filters;
    this.player = player;
    void this.read(empty, 1, true);
  }

  /** refresh reads again as many rows as there are, up to a limit, so that the player keeps their place. */
  refresh(): void {
    void this.read(empty, Math.min(this.state.get().list?.worlds.length ?? 1, maxReread));
  }

  more(): void {
    const { list, loading, error } = this.state.get();
    if (list?.cursor && !loading && !error) void this.read(list, list.worlds.length + 1);
  }

  /** Changes are drawn in batches, since a busy manager sends thousands a second. */
  onEvent(event: Event): void {
    if (event.type === "resync") return this.refresh();
    if (event.type === "proxy" && event.proxy) this.changes.set(event.proxy.id, event.proxy);
    else if (event.type === "unlisted" && event.proxy_id) this.changes.set(event.proxy_id, null);
    else return;
    this.redraw ??= window.setTimeout(() => {
      this.redraw = undefined;
      // An answer on its way may be older than these changes, so they wait for it.
      const state = this.state.get();
      if (!state.loading) this.state.set({ ...state, list: this.current(state.list) });
    }, redrawMs);
  }

  stop(): void {
    this.request.abort();
    clearTimeout(this.retry);
  }

  private current(list: Listing | undefined): Listing | undefined {
    const changes = this.changes;
    this.changes = new Map();
    return list && withChanges(list, changes, this.filters, this.player);
  }

  private async read(list: Listing, rows: number, anew = false): Promise<void> {
    this.stop();
    const { signal } = (this.request = new AbortController());
    const shown = this.state.get().list;
    if (list === empty) this.changes.clear();
    this.state.set({ list: shown, loading: true });
    const { has_password, has_room } = this.filters;
    const filter = { ...this.filters, has_password: flag(has_password), has_room: flag(has_room) };
    try {
      // Somebody who has not signed in owns nothing, and has been nowhere.
      while (!(this.filters.mine || this.filters.visited) || this.player) {
        const page = await client.proxyPage(filter, { limit: pageSize, cursor: list.cursor, signal });
        list = withPage(list, page.items, page.next_cursor || undefined);
        if (!list.cursor || list.worlds.length >= rows) break;
      }
      if (!signal.aborted) this.state.set({ list: this.current(list), loading: false });
    } catch (cause) {
      if (signal.aborted) return;
      const error = asProblem(cause);
      this.state.set({ list: anew ? undefined : shown, loading: false, error });
      if (error.passing) {
        this.retry = window.setTimeout(() => this.refresh(), retryMs * (0.5 + Math.random()));
      }
    }
  }
}
