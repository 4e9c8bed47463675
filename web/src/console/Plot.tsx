import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Line is one series of a plot, with a value for each time. Null leaves a gap. */
interface Line {
  label: string;
  values: (number | null)[];
}

interface PlotProps {
  title: string;
  unit: string;
  /** Evenly spaced, oldest first. */
  times: string[];
  lines: Line[];
}

const height = 160;
const margin = { top: 10, right: 8, bottom: 24, left: 40 };
const floor = height - margin.bottom;
const tickText = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const clock = (time: string, timeStyle: "short" | "medium") =>
  new Date(time).toLocaleTimeString([], { timeStyle, hour12: false });

/** figure writes a measurement with no more digits than matter. */
export const figure = (value: number): string =>
  value.toLocaleString("en", value < 100 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 });

/** Plot draws lines over time. The pointer or the arrow keys choose the moment that is read out. */
export function Plot({ title, unit, times, lines }: PlotProps) {
  const [frame, width] = useWidth();
  const [chosen, choose] = useState<number>();
  const last = times.length - 1;
  const known = lines.flatMap((line) => line.values.filter((value) => value !== null));
  const top = ceiling(Math.max(0, ...known));
  const across = width - margin.left - margin.right;
  const x = (i: number) => margin.left + (across * i) / Math.max(last, 1);
  const y = (value: number) => floor - ((floor - margin.top) * value) / top;
  const clamp = (i: number) => Math.max(0, Math.min(last, Math.round(i)));
  const at = chosen ?? last;
  const readings = lines.map(({ label, values }) => {
    const value = values[at] ?? null;
    return { label, value, text: value === null ? "no data" : figure(value) };
  });
  const moment = clock(times[at] ?? "", "medium");

  const point = (event: PointerEvent) => {
    const left = (frame.current?.getBoundingClientRect().left ?? 0) + margin.left;
    choose(clamp(((event.clientX - left) / across) * last));
  };
  const step = (event: KeyboardEvent) => {
    const by = { ArrowLeft: -1, ArrowRight: 1, PageDown: -10, PageUp: 10, Home: -last, End: last }[event.key];
    if (by === undefined) return;
    event.preventDefault();
    choose(clamp(at + by));
  };
  return (
    <figure class="card plot">
      <figcaption>
        <h3>{title} <small class="muted">{unit}</small></h3>
        <p class="facts">
          {readings.map(({ label, text }, n) => (
            <span key={label} class={`key line-${n}`}>{label} <strong>{text}</strong></span>
          ))}
          <span class="muted">at {moment}</span>
        </p>
      </figcaption>
      <div
        ref={frame}
        role="slider"
        tabIndex={0}
        aria-label={`${title}, in ${unit}`}
        aria-valuemin={0}
        aria-valuemax={last}
        aria-valuenow={at}
        aria-valuetext={`${moment}: ${readings.map((r) => `${r.label} ${r.text}`).join(", ")}`}
        onPointerMove={point}
        onPointerDown={point}
        onPointerLeave={(event) => event.pointerType === "mouse" && choose(undefined)}
        onFocus={() => choose(at)}
        onBlur={() => choose(undefined)}
        onKeyDown={step}
      >
        <svg width="100%" height={height} aria-hidden="true">
          {[0, top / 2, top].map((value) => (
            <g key={value}>
              <line x1={x(0)} x2={x(last)} y1={y(value)} y2={y(value)} />
              <text x={margin.left - 8} y={y(value) + 4} text-anchor="end">{tickText.format(value)}</text>
            </g>
          ))}
          {(["start", "middle", "middle", "middle", "end"] as const).map((anchor, n) => (
            <text key={n} x={x((last * n) / 4)} y={height - 5} text-anchor={anchor}>
              {clock(times[clamp((last * n) / 4)] ?? "", "short")}
            </text>
          ))}
          {chosen !== undefined && <line class="cursor" x1={x(at)} x2={x(at)} y1={margin.top} y2={floor} />}
          {lines.map(({ label, values }, n) => <path key={label} class={`line-${n}`} d={trace(values, x, y)} />)}
          {readings.map(({ label, value }, n) => (
            value !== null && <circle key={label} class={`line-${n}`} cx={x(at)} cy={y(value)} r={3} />
          ))}
          {known.length === 0 && (
            <text x={x(last / 2)} y={y(top * 0.7)} text-anchor="middle">Nothing in the last hour</text>
          )}
        </svg>
      </div>
    </figure>
  );
}

/** trace is a path through the values. The `h0` makes a value between two gaps show as a dot. */
function trace(values: Line["values"], x: (i: number) => number, y: (value: number) => number): string {
  return values
    .map((value, i) => {
      if (value === null) return "";
      const point = `${x(i).toFixed(1)} ${y(value).toFixed(1)}`;
      return (values[i - 1] ?? null) === null ? `M${point}h0` : `L${point}`;
    })
    .join("");
}

/** ceiling is a round top for an axis, whose half is round too. */
function ceiling(most: number): number {
  if (most === 0) return 2;
  const power = 10 ** Math.floor(Math.log10(most));
  return power * ([2, 4, 6, 8].find((n) => n * power >= most) ?? 10);
}

function useWidth() {
  const frame = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(300);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setWidth(entry.contentRect.width));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);
  return [frame, width] as const;
}
