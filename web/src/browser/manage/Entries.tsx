import type { ComponentChildren } from "preact";
import { Failure, Loading } from "../../ui";
import type { Pages } from "../../lib/load";

interface Props<T> {
  label: string;
  pages: Pages<T>;
  /** What to say when there are none. */
  none: string;
  children(item: T): ComponentChildren;
}

/** Entries is a titled, paged list with its loading, empty and error states. */
export function Entries<T>({ label, pages, none, children }: Props<T>) {
  const { items, error, loading, reload, more, hasMore } = pages;
  return (
    <section>
      <h3>{label}</h3>
      <ul class="entries" aria-label={label}>{items.map(children)}</ul>
      <Failure error={error} retry={reload} />
      {!error && !items.length && (loading && !pages.data ? <Loading /> : <p class="muted">{none}</p>)}
      {hasMore && <button class="small" onClick={more}>Show more</button>}
    </section>
  );
}
