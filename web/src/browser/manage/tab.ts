import type { Profile, Proxy } from "../../lib/api";

/** TabProps is what each tab of the ManageDialog gets. */
export interface TabProps {
  world: Proxy;
  profile: Profile;
  onChange(world: Proxy): void;
  /** Shows another world in the dialog. */
  onOpen(world: Proxy): void;
}
