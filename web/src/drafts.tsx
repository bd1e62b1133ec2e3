// Unsaved edits of a project's files. Each remembers the version that it began from, and is saved only over that.
import {merge as mergeLines} from "node-diff3";
import type {VNode} from "preact";
import {useState} from "preact/hooks";
import {read, readIfThere, write, type Version} from "./api/files";
import {hasStatus} from "./api/http";
import {useProject} from "./project";
import {useAction, useKept, useLatest, useLoaded, type Action, type Loaded} from "./ui/loading";
import {ProblemNote} from "./ui/states";

type Edits = Record<string, {base: Version; text: string}>;

const linesOf = (text: string): string[] => text.split(/(?<=\n)/);

export interface Drafts {
    loaded: Loaded<boolean>;
    changed: string[];
    isChanged: boolean;
    hasConflict: boolean;
    base: (file: string) => Version;
    text: (file: string) => string;
    edit: (texts: Record<string, string>) => void;
    discard: () => void;
    save: Action<[]>;
    merge: Action<[]>;
}

// Paths are from the project's folder, and stay the same for the component's life. Files are saved in their order.
export function useDrafts(
    paths: string[],
    {mustExist = false, onSaved}: {mustExist?: boolean; onSaved?: () => void},
): Drafts {
    const {name, user} = useProject();
    const [files] = useState(paths);
    const [edits, setEdits] = useKept<Edits>(`${user}/${name}/edits/${files.join()}`, {});
    const latest = useLatest(edits);
    const [versions, setVersions] = useState<Record<string, Version>>({});
    const [hasConflict, setConflict] = useState(false);
    const loaded = useLoaded(
        async signal => {
            const all = await Promise.all(
                files.map(
                    async file => [file, await (mustExist ? read : readIfThere)(`${name}/${file}`, signal)] as const,
                ),
            );
            setVersions(Object.fromEntries(all));
            return true;
        },
        [files, mustExist, name],
    );
    const base = (file: string): Version => edits[file]?.base ?? versions[file] ?? {text: "", tag: null};
    const changed = files.filter(file => edits[file]);
    const withChanges = (all: Edits): Edits =>
        Object.fromEntries(Object.entries(all).filter(([, edit]) => edit.text !== edit.base.text));
    const readAll = (): Promise<Version[]> => Promise.all(files.map(file => readIfThere(`${name}/${file}`)));

    const save = useAction(async () => {
        const now = await readAll(); // so that one file is not saved while the other cannot be
        if (files.some((file, i) => edits[file] && now[i]?.tag !== base(file).tag)) return setConflict(true);
        for (const file of changed) {
            const version = await write(`${name}/${file}`, edits[file]?.text ?? "", base(file).tag).catch(
                (cause: unknown) => {
                    if (!hasStatus(cause, 412)) throw cause;
                },
            );
            if (!version) return setConflict(true);
            const text = latest.current[file]?.text ?? base(file).text; // it may have been edited meanwhile
            setVersions(last => ({...last, [file]: version}));
            setEdits(withChanges({...latest.current, [file]: {base: version, text}}));
        }
        onSaved?.();
    });
    const merge = useAction(async () => {
        const now = await readAll();
        const merged: Edits = {};
        for (const [i, file] of files.entries()) {
            const [edit, theirs] = [latest.current[file], now[i]];
            if (!edit || !theirs) continue;
            const {conflict, result} = mergeLines(
                linesOf(edit.text),
                linesOf(edit.base.text),
                linesOf((theirs.tag ? theirs : edit.base).text),
            );
            if (conflict)
                throw new Error(
                    `You both changed the same lines of ${file}. Copy what you need, and then take theirs.`,
                );
            merged[file] = {base: theirs, text: result.join("")};
        }
        setEdits(withChanges(merged));
        setConflict(false);
        loaded.reload();
    });
    return {
        loaded,
        changed,
        hasConflict,
        base,
        save,
        merge,
        isChanged: changed.length > 0,
        text: file => edits[file]?.text ?? base(file).text,
        edit: texts =>
            setEdits(
                withChanges({
                    ...edits,
                    ...Object.fromEntries(
                        Object.entries(texts).map(([file, text]) => [file, {base: base(file), text}]),
                    ),
                }),
            ),
        discard: () => {
            setEdits({});
            setConflict(false);
            loaded.reload();
        },
    };
}

export function Conflict({drafts}: {drafts: Drafts}): VNode {
    if (!drafts.hasConflict) return <ProblemNote problem={drafts.save.problem} />;
    return (
        <ProblemNote
            problem={{
                message: "Someone else has changed this since you opened it, so it was not saved.",
                hint: drafts.merge.problem?.message,
            }}
        >
            <button onClick={() => drafts.merge.run()}>Put my edits on theirs</button>
            <button onClick={drafts.discard}>Take theirs</button>
        </ProblemNote>
    );
}
