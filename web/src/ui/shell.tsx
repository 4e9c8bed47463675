import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useOnline } from "../lib/events";
import { useListener } from "../lib/hooks";
import { storage } from "../lib/store";
import { Icon } from "./icon";
import logo from "./logo.svg";

const { recall, remember } = storage("localStorage", "worldtree.");
const root = document.documentElement;
const systemDark = matchMedia("(prefers-color-scheme: dark)");

const isDark = (): boolean => (root.dataset.theme ? root.dataset.theme === "dark" : systemDark.matches);

root.dataset.theme = recall("theme") ?? "";

function ThemeSwitch() {
  const [dark, setDark] = useState(isDark);
  useListener(systemDark, "change", () => setDark(isDark()));
  const other = dark ? "light" : "dark";
  function flip(): void {
    // Switching back to the system's theme follows the system again.
    root.dataset.theme = dark === systemDark.matches ? other : "";
    setDark(!dark);
    remember("theme", root.dataset.theme);
  }
  return (
    <button type="button" class="quiet ui-square" aria-label={`Switch to the ${other} theme`} onClick={flip}>
      <Icon name={dark ? "sun" : "moon"} />
    </button>
  );
}

interface ShellProps {
  /** The page's name, beside the logo. */
  title: string;
  /** Links, of which the open one has aria-current. */
  nav?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

/** The frame of every page. */
export function Shell({ title, nav, actions, children }: ShellProps) {
  const online = useOnline();
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = `${title} · worldtree`;
  }, [title]);
  return (
    <>
      <button type="button" class="ui-skip" onClick={() => main.current?.focus()}>Skip to the content</button>
      <header class="ui-header">
        <div class="ui-bar">
          <a class="ui-brand" href="./" aria-label="worldtree">
            <img src={logo} alt="" width={30} height={30} />
            <span>worldtree</span>
          </a>
          <span class="ui-title">{title}</span>
          {nav && <nav aria-label="Sections">{nav}</nav>}
          <div class="ui-actions">
            {actions}
            <ThemeSwitch />
          </div>
        </div>
      </header>
      <div class="ui-offline" role="status">{!online && <p>Connection lost. Reconnecting…</p>}</div>
      <main ref={main} class="ui-main" tabIndex={-1}>{children}</main>
    </>
  );
}
