import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Problem } from "../lib/api";
import { ago } from "../lib/format";
import { useTick } from "../lib/hooks";
import { useLoad, type Pages } from "../lib/load";
import { Empty, Failure, Fill, Loading, Name } from "../ui";
import { readProxy } from "./live";
import { link, usePlace } from "./location";

/** ViewProps is what a view gets from the URL. */
export interface ViewProps {
  id: string;
  query: URLSearchParams;
}

/** Reading is a value from the manager, or why there is none. */
export interface Reading<T> {
  data?: T;
  error?: Problem;
  reload: () => void;
}

/** Loaded shows a reading once it is there. After a failure it keeps the old value under the error. */
export function Loaded<T>({ from, children }: { from: Reading<T>; children: (data: T) => ComponentChildren }) {
  // The page's banner already tells of an outage.
  const inBanner = from.data !== undefined && from.error?.code === "unreachable";
  return (
    <>
      {from.error && !inBanner && <Failure error={from.error} retry={from.reload} />}
      {from.data === undefined ? !from.error && <Loading /> : children(from.data)}
    </>
  );
}

/** Paged shows a list that is read a page at a time, or `empty`. */
export function Paged<T>(props: {
  from: Pages<T>;
  empty: ComponentChildren;
  children: (items: T[]) => ComponentChildren;
}) {
  const { items, error, reload, hasMore, more } = props.from;
  const data = props.from.data && items;
  return (
    <>
      <Loaded from={{ data, error, reload }}>{(all) => (all.length ? props.children(all) : props.empty)}</Loaded>
      {hasMore && <button class="more" onClick={more}>Show more</button>}
    </>
  );
}

/** Capped renders the first few of a long list, and more on request. */
export function Capped<T>(props: { items: T[]; first: number; children: (item: T) => ComponentChildren }) {
  const { items, first, children } = props;
  const [shown, setShown] = useState(first);
  const left = items.length - shown;
  return (
    <>
      {items.slice(0, shown).map(children)}
      {left > 0 && (
        <li>
          <button class="quiet small" onClick={() => setShown(shown + 100)}>
            Show {left > 100 ? `100 of ${left.toLocaleString()}` : left} more
          </button>
        </li>
      )}
    </>
  );
}

/** Heading names a view, in the page and in its tab. */
export function Heading({ title, children }: { title: string; children?: ComponentChildren }) {
  useEffect(() => {
    document.title = `${title} · worldtree console`;
  }, [title]);
  return (
    <div class="heading">
      <h1>{title}</h1>
      {children}
    </div>
  );
}

/**
 * Table is a table whose rows wrap on a narrow screen. There each cell but the first is labelled by its column,
 * unless the rows are `stacked`, and have the labels that they need.
 */
export function Table(props: { label: string; columns: string[]; stacked?: boolean; children: ComponentChildren }) {
  const { label, columns, stacked, children } = props;
  const sheet = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    for (const cell of stacked ? [] : (sheet.current?.querySelectorAll<HTMLTableCellElement>("td + td") ?? [])) {
      cell.dataset.label = columns[cell.cellIndex];
    }
  });
  return (
    <div ref={sheet} class="card sheet stacked" role="region" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>{columns.map((column) => <th key={column}>{column}</th>)}</tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

/** Tabs links to the panels of a view, by its query's `tab`, and shows the one that is chosen. */
export function Tabs(props: { label: string; tabs: { tab: string; label: string; panel: ComponentChildren }[] }) {
  const { path, query } = usePlace();
  const shown = props.tabs.find(({ tab }) => tab === (query.get("tab") ?? ""));
  return (
    <>
      <nav class="panels" aria-label={props.label}>
        {props.tabs.map(({ tab, label }) => (
          <a key={tab} href={link(path, { tab })} aria-current={tab === shown?.tab ? "page" : undefined}>{label}</a>
        ))}
      </nav>
      {shown?.panel ?? <Empty title="No such page">Choose one of the tabs.</Empty>}
    </>
  );
}

/** Tile is one figure in a `dl.tiles`. */
export function Tile(props: { label: string; value: string; tone?: string; children?: ComponentChildren }) {
  return (
    <div class="card">
      <dt class="muted">{props.label}</dt>
      <dd>
        <strong class={props.tone}>{props.value}</strong>
        <small class="muted">{props.children}</small>
      </dd>
    </div>
  );
}

/** Percent is a bar and a percentage for a number from 0 to 1. */
export function Percent({ label, share }: { label: string; share: number }) {
  const percent = Math.round(share * 100);
  return (
    <span class="percent">
      <Fill label={label} value={percent} max={100} />
      {percent}%
    </span>
  );
}

/** Search is a text box that reports its value once the typing pauses. */
export function Search({ label, value, onSearch }: { label: string; value: string; onSearch: (text: string) => void }) {
  const [text, setText] = useState(value);
  useLayoutEffect(() => setText((typed) => (typed.trim() === value ? typed : value)), [value]);
  useEffect(() => {
    if (text.trim() === value) return;
    const timer = setTimeout(() => onSearch(text.trim()), 250);
    return () => clearTimeout(timer);
  }, [text]);
  return <input type="search" aria-label={label} placeholder={label} value={text}
    onInput={(e) => setText(e.currentTarget.value)} />;
}

/** When says how long ago something was, and keeps that true. */
export function When({ time }: { time: string }) {
  useTick(10_000);
  return <time dateTime={time} title={dateText(time)}>{ago(time)}</time>;
}

/** dateText writes a moment in the reader's time zone. */
export const dateText = (time: string): string =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

/** shortID is the end of an id, since those made at about the same time start alike. */
export const shortID = (id: string): string => id.slice(-8);

// Many rows name the same few worlds, so a name is read once a minute at most.
const names = new Map<string, Promise<string>>();

function nameOf(id: string): Promise<string> {
  let name = names.get(id);
  if (!name) {
    name = readProxy(id).then((proxy) => proxy.name);
    names.set(id, name);
    name.then(
      () => setTimeout(() => names.delete(id), 60_000),
      () => names.delete(id),
    );
  }
  return name;
}

/** WorldLink leads to a world's page, under its name. */
export function WorldLink({ id }: { id: string }) {
  const name = useLoad(() => nameOf(id), [id]);
  return <a href={link(["worlds", id])}>{name.data ?? shortID(id)}</a>;
}

export function PlayerLink({ id, name }: { id: string; name?: string }) {
  return <a href={link(["players"], { id })}><Name id={id} name={name} /></a>;
}
