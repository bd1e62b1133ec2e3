// project.json: adding tables, and everything else as text.
import type {VNode} from "preact";
import {useState} from "preact/hooks";
import {read} from "../api/files";
import {useDrafts} from "../drafts";
import {useProject} from "../project";
import {FileDrop} from "../start/FileDrop";
import {plainName, sendFile} from "../start/uploads";
import {useAction, useLatest, useLoaded} from "../ui/loading";
import {ProblemNote, Shown, Waiting} from "../ui/states";
import {freeName} from "./definition";
import {objectIn, rewrite} from "./rewrite";
import {FileEditor, SaveBar, useVerdict} from "./Saving";

const FILE = "project.json";

export function ProjectPage({onSaved}: {onSaved: () => void}): VNode {
    const {name} = useProject();
    const notes = useLoaded(signal => read(`${name}/project.error`, signal), [name]);
    const drafts = useDrafts([FILE], {
        mustExist: true,
        onSaved: () => {
            notes.reload();
            onSaved();
        },
    });
    const verdict = useVerdict(drafts, [FILE]);
    const latest = useLatest(drafts);
    const [step, setStep] = useState("");
    const add = useAction(async (files: File[]) => {
        for (const file of files) {
            const path = await sendFile(name, file, setStep);
            const def: {tables?: Record<string, {path?: string} | null>} | undefined = objectIn(
                latest.current.text(FILE),
            );
            if (!def) throw new Error(`The file is now ${path}. Correct ${FILE}, and add a table with that path.`);
            if (Object.values(def.tables ?? {}).some(table => table?.path === path)) continue;
            const table = freeName(plainName(file), Object.keys(def.tables ?? {}));
            latest.current.edit({
                [FILE]: rewrite(latest.current.text(FILE), {...def, tables: {...def.tables, [table]: {path}}}),
            });
        }
    });
    return (
        <>
            <SaveBar drafts={drafts} verdict={verdict}>
                <h1 class="grow">Tables and settings</h1>
            </SaveBar>
            <div class="page stack">
                {notes.value?.text && (
                    <div class="note fair verbatim" role="note">
                        {notes.value.text}
                    </div>
                )}
                {add.isBusy ? <Waiting>{step}</Waiting> : drafts.loaded.value && <FileDrop onFiles={add.run} />}
                <ProblemNote problem={add.problem} />
                <Shown loaded={drafts.loaded}>
                    {() => <FileEditor file={FILE} drafts={drafts} verdict={verdict} />}
                </Shown>
            </div>
        </>
    );
}
