import { useLayoutEffect, useState } from "preact/hooks";

/** A value that lives outside the components. Those that `use` it are drawn again when it is set. */
export function store<T>(value: T) {
  const watchers = new Set<() => void>();
  return {
    get: () => value,
    set(next: T) {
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

/** Text in the browser's storage, or in memory if that is blocked. Remembering null forgets a key. */
export function storage(kind: "localStorage" | "sessionStorage", prefix: string) {
  const unsaved = new Map<string, string | null>();
  return {
    recall(key: string): string | null {
      try {
        return unsaved.has(key) ? (unsaved.get(key) ?? null) : window[kind].getItem(prefix + key);
      } catch {
        return null;
      }
    },
    remember(key: string, value: string | null): void {
      try {
        if (value === null) window[kind].removeItem(prefix + key);
        else window[kind].setItem(prefix + key, value);
      } catch {
        unsaved.set(key, value);
      }
    },
  };
}
