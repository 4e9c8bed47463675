// When what has the focus is removed or disabled, as a Kick button is by its own success, the browser would start again
// from the top of the page. This keeps the focus in what held it.

let around: HTMLElement[] = [];

addEventListener("focusin", (event) => {
  around = event.composedPath().filter((node) => node instanceof HTMLElement);
});

new MutationObserver(() => {
  const [focused, ...holders] = around;
  if (!focused || (focused.isConnected && !focused.matches(":disabled"))) return;
  if (document.activeElement !== document.body && document.activeElement !== focused) return;
  const holder = holders.find((node) => node.isConnected && node !== document.body && !node.closest("[inert]"));
  if (!holder) return;
  if (holder.tabIndex < 0) holder.tabIndex = -1;
  holder.focus({ preventScroll: true });
}).observe(document.body, { childList: true, subtree: true, attributeFilter: ["disabled"] });
