export { Confirm, Dialog } from "./dialog";
export { Icon, type IconName } from "./icon";
export { Copy, Empty, Failure, Field, Fill, Loading, State } from "./parts";
export { Shell } from "./shell";
export { toast } from "./toast";
