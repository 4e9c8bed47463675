const shelf = Object.assign(document.createElement("div"), { className: "ui-toasts", role: "status" });
document.body.append(shelf);

/** Shows a short note for a few seconds. */
export function toast(text: string): void {
  const note = Object.assign(document.createElement("p"), { textContent: text });
  shelf.append(note);
  if (shelf.children.length > 3) shelf.firstChild?.remove();
  setTimeout(() => note.remove(), 5000);
  if ("showPopover" in shelf) {
    // The newest popover lies above any open dialog.
    shelf.popover = "manual";
    shelf.togglePopover(false);
    shelf.togglePopover(true);
  }
}
