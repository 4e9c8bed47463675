import { useState } from "preact/hooks";
import { download, upload } from "../../lib/api";
import { bytes } from "../../lib/format";
import { useGet } from "../../lib/load";
import { Failure, Field, toast } from "../../ui";
import { Form, Refusal, useAction } from "../parts";
import type { TabProps } from "./tab";

/** Files downloads and replaces the folders of a world's game. */
export function Files({ world, profile }: TabProps) {
  const storage = useGet("/v1/proxies/{proxy}/storage", { path: { proxy: world.id } });
  const [share, setShare] = useState<number>();
  const { busy, error, run } = useAction();
  const folders = storage.data?.folders ?? [];
  const route = (channel: string) => `/v1/proxies/${world.id}/folder?${new URLSearchParams({ channel })}`;
  const moving = (work: Promise<void>) => work.finally(() => setShare(undefined));
  const save = (channel: string, size: number) =>
    moving(download(route(channel), `${world.name}.tar`, (got) => setShare(Math.min(got / (size + 1), 1))));
  const replace = async (channel: string, form: HTMLFormElement): Promise<void> => {
    await moving(upload(route(channel), new FormData(form).get("archive") as File, setShare));
    form.reset();
    storage.reload();
    toast("The folder is replaced. History can undo that.");
  };
  return (
    <>
      <Failure error={storage.error} retry={storage.reload} />
      <ul class="entries" aria-label="Folders">
        {folders.map(({ channel, size }) => (
          <li key={channel}>
            <div class="grow">{folders.length > 1 ? channel : "The world's folder"}<small>{bytes(size)}</small></div>
            <button class="small" aria-busy={busy} onClick={() => run(() => save(channel, size))}>Download</button>
          </li>
        ))}
      </ul>
      {storage.data && folders.length === 0 && <p class="muted">It has no folder until it has run.</p>}
      {share !== undefined && <progress aria-label="Progress" value={share} />}
      <Refusal text={error} />
      {profile.owner_uploads && (
        <Form action="Upload" submit={(field, form) => replace(field("channel"), form)}
          refusals={{ conflict: "Only a sleeping world's folder can be replaced. Stop it first." }}>
          {folders.length > 1 && (
            <Field label="Shard">
              <select name="channel">{folders.map(({ channel }) => <option key={channel}>{channel}</option>)}</select>
            </Field>
          )}
          <Field label="Replace the folder" hint="A zip or a tar of what should be in it.">
            <input name="archive" type="file" required />
          </Field>
        </Form>
      )}
    </>
  );
}
