const toasts = Object.assign(document.createElement("div"), { className: "ui-toasts", role: "status" });
document.body.append(toasts);

/** Shows a short note for a few seconds. */
export function toast(text: string): void {
  const note = Object.assign(document.createElement("p"), { textContent: text });
  toasts.append(note);
  if (toasts.children.length > 3) toasts.firstChild?.remove();
  setTimeout(() => note.remove(), 5000);
  if ("showPopover" in toasts) {
    // The newest popover lies above any open dialog.
    toasts.popover = "manual";
    toasts.togglePopover(false);
    toasts.togglePopover(true);
  }
}
