import { sleep } from "@worldtree/sdk/client";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, asProblem, get, ok, type Problem } from "../lib/api";
import { Failure } from "./parts";

/** The most characters that are kept, however much the game prints. */
const kept = 60_000;
/** The least time between two readings, so that a flood leaves the page time to answer. */
const pause = 250;

function lastLines(text: string): string {
  return text.length > kept ? text.slice(text.indexOf("\n", text.length - kept) + 1) : text;
}

function useOutput(id: string) {
  const [state, setState] = useState<{ text: string; ended?: boolean; error?: Problem }>({ text: "" });
  useEffect(() => {
    const life = new AbortController();
    async function follow(): Promise<void> {
      for (let text = "", after = 0; !life.signal.aborted; await sleep(pause)) {
        try {
          const params = { path: { id }, query: { after, wait: "20s" } };
          const out = await get("/v1/instances/{id}/console", params, life.signal);
          text = lastLines(text + (out.skipped && text ? "… some lines are left out …\n" : "") + out.text);
          after = out.next;
          setState({ text, ended: out.ended });
          if (out.ended) return;
        } catch (cause) {
          if (life.signal.aborted) return;
          const error = asProblem(cause);
          setState({ text, error });
          if (!error.passing) return;
          await sleep(1000 * (error.retryAfter ?? 2));
        }
      }
    }
    void follow();
    return () => life.abort();
  }, [id]);
  return state;
}

/** Text that stays at its end as it grows, unless the reader has scrolled up. */
export function Tail({ label, text }: { label: string; text: string }) {
  const box = useRef<HTMLPreElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);
  const scrolled = ({ currentTarget: pre }: { currentTarget: HTMLElement }) =>
    (following.current = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 8);
  return <pre ref={box} class="log" role="region" aria-label={label} tabIndex={0} onScroll={scrolled}>{text}</pre>;
}

/** An instance's output as it comes, with a line for commands if the reader may type. */
export function Terminal({ instance, typing }: { instance: string; typing: boolean }) {
  const { text, ended, error } = useOutput(instance);
  const [refusal, setRefusal] = useState<unknown>();
  const input = useRef<HTMLInputElement>(null);
  function send(event: Event): void {
    event.preventDefault();
    const field = input.current;
    if (!field) return;
    const line = field.value;
    field.value = "";
    setRefusal(undefined);
    const request = { params: { path: { id: instance } }, body: { line } };
    ok(api.POST("/v1/instances/{id}/console", request)).catch((cause: unknown) => {
      field.value ||= line;
      setRefusal(cause);
    });
  }
  return (
    <div class="stack ui-terminal">
      <Tail label="Output" text={text || "The game has written nothing."} />
      <Failure error={error} />
      {ended && <p class="muted">This game has ended.</p>}
      {typing && !ended && (
        <form onSubmit={send}>
          <input ref={input} class="mono grow" aria-label="Command" placeholder="Command" required maxLength={1000}
            autocomplete="off" autocapitalize="off" spellcheck={false} />
          <button>Send</button>
        </form>
      )}
      <Failure error={refusal} />
    </div>
  );
}
