import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { maxShown, useShown } from "../../lib/events";

const rowHeight = 92;
// The spare rows also give Tab somewhere to go, which scrolls, which brings more.
const spare = 6;
const readAhead = 30;

interface Props<T> {
  items: T[];
  label: string;
  busy: boolean;
  /** Whether more items follow. */
  partial: boolean;
  onNearEnd(): void;
  children(item: T): ComponentChildren;
}

/** Windowed is a list of worlds that scrolls with the page, and draws only the rows in sight. */
export function Windowed<T extends { id: string }>(props: Props<T>) {
  const { items } = props;
  const list = useRef<HTMLUListElement>(null);
  const [top, setTop] = useState(0);
  const [rows, setRows] = useState(0);
  useLayoutEffect(() => {
    const measure = (): void => {
      setTop(Math.floor(-(list.current?.getBoundingClientRect().top ?? 0) / rowHeight));
      setRows(Math.ceil(innerHeight / rowHeight));
    };
    measure();
    addEventListener("scroll", measure, { passive: true });
    addEventListener("resize", measure);
    return () => {
      removeEventListener("scroll", measure);
      removeEventListener("resize", measure);
    };
  }, [items.length]);
  const first = Math.max(0, top - spare);
  const end = Math.max(0, top) + rows + spare;
  useEffect(() => {
    if (end + readAhead > items.length) props.onNearEnd();
  }, [end, items]);
  // One is left for the world of a dialog.
  const near = Math.max(0, top - maxShown / 2);
  useShown(items.slice(near, near + maxShown - 1).map((item) => item.id));
  const height = `${items.length * rowHeight}px`;
  return (
    <ul ref={list} class="worlds" aria-label={props.label} aria-busy={props.busy} style={{ height }}>
      {items.slice(first, end).map((item, i) => (
        <li
          key={item.id}
          aria-posinset={first + i + 1}
          aria-setsize={props.partial ? -1 : items.length}
          style={{ top: `${(first + i) * rowHeight}px`, height: `${rowHeight}px` }}
        >
          {props.children(item)}
        </li>
      ))}
    </ul>
  );
}
