import { useLayoutEffect, useState } from "preact/hooks";

/** Store is a value that lives outside the components, and redraws those that use it. */
export interface Store<T> {
  get(): T;
  set(value: T): void;
  use(): T;
}

/** store makes a Store. */
export function store<T>(value: T): Store<T> {
  const watchers = new Set<() => void>();
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const watcher of watchers) watcher();
    },
    use() {
      // A value that is a function would be called if it were passed bare.
      const [, show] = useState(() => value);
      useLayoutEffect(() => {
        const watcher = (): void => show(() => value);
        watchers.add(watcher);
        watcher();
        return () => void watchers.delete(watcher);
      }, []);
      return value;
    },
  };
}

const unsaved = new Map<string, string | null>();

/** recall reads what remember kept. */
export function recall(key: string): string | null {
  if (unsaved.has(key)) return unsaved.get(key) ?? null;
  try {
    return localStorage.getItem(`worldtree.player.${key}`);
  } catch {
    return null;
  }
}

/** remember keeps a value for later visits, or for this one if the browser forbids storage. Null forgets it. */
export function remember(key: string, value: string | null): void {
  try {
    if (value === null) localStorage.removeItem(`worldtree.player.${key}`);
    else localStorage.setItem(`worldtree.player.${key}`, value);
  } catch {
    unsaved.set(key, value);
  }
}
