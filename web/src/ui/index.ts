import "./focus";

export { Confirm, Dialog } from "./dialog";
export { Icon } from "./icon";
export { Copy, Empty, Failure, Field, Fill, Loading, Name, State } from "./parts";
export { Shell } from "./shell";
export { toast } from "./toast";
