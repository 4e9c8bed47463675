import { useEffect, useState } from "preact/hooks";

/** Draws a component again at an interval. */
export function useTick(ms: number): void {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick((n) => n + 1), ms);
    return () => clearInterval(timer);
  }, []);
}

/** Calls `act` once `value` has been truthy and unchanged for a time. */
export function useDelayed(value: unknown, ms: number, act: () => void): void {
  useEffect(() => {
    if (!value) return;
    const timer = setTimeout(act, ms);
    return () => clearTimeout(timer);
  }, [value]);
}

/** Calls a listener when the component is mounted, and then on each event of a type. */
export function useListener(target: EventTarget, type: string, listener: () => void): void {
  useEffect(() => {
    listener();
    target.addEventListener(type, listener);
    return () => target.removeEventListener(type, listener);
  }, []);
}
