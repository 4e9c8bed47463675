const ring = "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0";
const shapes = {
  lock: "M6 11h12a1 1 0 0 1 1 1v7a1 1 0 0 1-1 1H6a1 1 0 0 1-1-1v-7a1 1 0 0 1 1-1m2 0V8a4 4 0 0 1 8 0v3",
  users: "M5.5 8a3.5 3.5 0 1 0 7 0 3.5 3.5 0 1 0-7 0M3 20a6 5 0 0 1 12 0m1-15a3.3 3.3 0 0 1 0 6m2 4.5q3 1.3 3 4.5",
  search: "M4 10.5a6.5 6.5 0 1 0 13 0 6.5 6.5 0 1 0-13 0m11.5 5L20 20",
  plus: "M12 5v14M5 12h14",
  play: "M8 5v14l11-7z",
  close: "m6 6 12 12M18 6 6 18",
  copy: "M10 9h9a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1h-9a1 1 0 0 1-1-1v-9a1 1 0 0 1 1-1m-5 6H4V4h11v1",
  check: "m5 13 4.5 4.5L19 7",
  alert: "M12 4 2.5 20h19zm0 6v4m0 3v.1",
  chevron: "m9 6 6 6-6 6",
  globe: `${ring}h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18`,
  link: "m9.5 14.5 5-5M11 6.5l1.5-1.5a4.5 4.5 0 0 1 6.5 6.5L17.5 13M13 17.5 11.5 19A4.5 4.5 0 0 1 5 12.5L6.5 11",
  settings: "M4 7h9m5 0h2M4 17h2m5 0h9M13 7a2.5 2.5 0 1 0 5 0 2.5 2.5 0 1 0-5 0" +
    "M6 17a2.5 2.5 0 1 0 5 0 2.5 2.5 0 1 0-5 0",
  sun: "M8 12a4 4 0 1 0 8 0 4 4 0 1 0-8 0m4-9v1.5m0 15V21m-9-9h1.5m15 0H21" +
    "M5.6 5.6l1 1m10.8 10.8 1 1m0-12.8-1 1M6.6 17.4l-1 1",
  moon: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7.5 7.5 0 0 0 20 14.5",
};

/** A decoration, as tall as the text. Screen readers skip it, so give its button a label. */
export function Icon({ name }: { name: keyof typeof shapes }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={shapes[name]} />
    </svg>
  );
}
