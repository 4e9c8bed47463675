import type { Abortable } from "../wait.js";
import type { Character, CharacterVersion, Save } from "../wire.js";
import { type Http } from "./http.js";
/** The calls for characters. Those about saves, and `player`, are for services and admins. */
export declare class CharacterCalls {
    #private;
    constructor(http: Http);
    /** Lists characters by name. The filter's `name` is how theirs begin. */
    list(filter?: {
        realm?: string;
        player?: string;
        name?: string;
    }, { signal }?: Abortable): AsyncGenerator<Character, void>;
    /** It is tried once, since its own first attempt would have taken the name. */
    create(character: {
        realm: string;
        name: string;
        player?: string;
    }, { signal }?: Abortable): Promise<Character>;
    get(id: string, { signal }?: Abortable): Promise<Character>;
    /** Renames a character that is offline. */
    rename(id: string, name: string, { signal }?: Abortable): Promise<Character>;
    /** Deletes a character that is offline, with its saves. */
    delete(id: string, { signal }?: Abortable): Promise<void>;
    /** Reads a character's save as it stands, or as it was at a revision. */
    save(id: string, revision?: number, { signal }?: Abortable): Promise<Save & CharacterVersion>;
    /** Lists the versions of its save that are kept, newest first. */
    saves(id: string, { signal }?: Abortable): AsyncGenerator<CharacterVersion, void>;
    /** Replaces a revision of the save of a character that is offline, and returns the new one. It is tried once. */
    writeSave(id: string, save: {
        revision: number;
        data: unknown;
        summary?: unknown;
    }, { signal }?: Abortable): Promise<number>;
}
