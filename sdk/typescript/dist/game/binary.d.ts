import { Problem } from "../problem.js";
import type { Save } from "../wire.js";
import type { Assignment } from "./messages.js";
/** A binary save. Its revision is 0 if there is none. */
export interface BinarySave {
    revision: number;
    bytes: Uint8Array;
}
/** One save's route. */
interface Target {
    scope: string;
    key: string;
    signal: AbortSignal | undefined;
}
/** Moves binary saves, which go beside the link, over HTTP. */
export declare class Transfers {
    #private;
    constructor(assignment: Assignment);
    /** No transfer is tried again from now on. */
    end(why: Problem): void;
    download(target: Target): Promise<BinarySave>;
    upload(target: Target, { revision, bytes }: BinarySave, current: () => Promise<Save>): Promise<number>;
}
export {};
