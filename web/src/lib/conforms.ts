// Nothing imports this file. It makes tsc fail when the SDK's types and the API's description disagree.
import type * as SDK from "@worldtree/sdk/client";
import type { Schemas } from "./api";
import type { paths } from "./schema";

type Known<Ours, Theirs> = keyof Ours extends keyof Theirs ? true : false;
type Reads<Ours, Theirs> = Theirs extends Ours ? Known<Ours, Theirs> : false;
type Sends<Ours, Theirs> = Ours extends Theirs ? Known<Ours, Theirs> : false;
type All<Checks extends true[]> = Checks;

export type Conforms = All<
  [
    Reads<SDK.Proxy, Schemas["Proxy"]>,
    Reads<SDK.Joined, Schemas["Joined"]>,
    Reads<SDK.Connection, Schemas["Connection"]>,
    Reads<SDK.QuickPlayed, Schemas["QuickPlayed"]>,
    Reads<SDK.Region, Schemas["Region"]>,
    Reads<SDK.Party, Schemas["Party"]>,
    Reads<SDK.Character, Schemas["Character"]>,
    Known<SDK.CharacterVersion, Schemas["CharacterSave"]>,
    Reads<SDK.SaveInfo, Schemas["SaveInfo"]>,
    Reads<SDK.Me, Schemas["Me"]>,
    Reads<SDK.Guest, Schemas["Guest"]>,
    Reads<SDK.Event, Schemas["Event"]>,
    Known<SDK.Save, Schemas["Save"]>,
    Sends<SDK.Join, Schemas["Join"]>,
    Sends<SDK.QuickPlay, Schemas["QuickPlay"]>,
    Sends<SDK.NewProxy, Schemas["NewProxy"]>,
    Known<Omit<SDK.ProxyFilter, "settings">, NonNullable<paths["/v1/proxies"]["get"]["parameters"]["query"]>>,
  ]
>;
