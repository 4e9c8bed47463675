
/** seededRandom gives numbers in [0, 1) that depend on the seed alone. */
function seededRandom(seed: string): () => number {
  let state = 2166136261;
  for (const letter of seed) state = Math.imul(state ^ letter.charCodeAt(0), 16777619);
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

/** Emblem is a small landscape that is always the same for a world. */
export function Emblem({ seed }: { seed: string }) {
  const random = seededRandom(seed);
  const hue = Math.floor(random() * 360);
  const tone = (turn: number, light: number): string => `hsl(${hue + turn} 52% ${light}%)`;
  const ridge = (top: number): string => {
    const y = (): number => Math.round(top + random() * 14);
    return `M0 ${y()}L14 ${y()}L28 ${y()}L42 ${y()}L56 ${y()}V56H0Z`;
  };
  return (
    <svg class="emblem" viewBox="0 0 56 56" aria-hidden="true">
      <rect width="56" height="56" fill={tone(0, 76)} />
      <circle cx={12 + random() * 32} cy={13 + random() * 6} r="6" fill={tone(-30, 95)} />
      <path d={ridge(19)} fill={tone(15, 56)} />
      <path d={ridge(29)} fill={tone(30, 39)} />
      <path d={ridge(39)} fill={tone(45, 24)} />
    </svg>
  );
}
