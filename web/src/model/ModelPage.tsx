import type {VNode} from "preact";
import {useEffect, useState} from "preact/hooks";
import {useDrafts} from "../drafts";
import {useProject} from "../project";
import {Tabs} from "../ui/controls";
import {useLatest} from "../ui/loading";
import {Empty, Shown} from "../ui/states";
import {hasShape, type IndexesDef, type ModelDef} from "./definition";
import {Diagram} from "./Diagram";
import {Indexes} from "./Indexes";
import {Parts} from "./Parts";
import {ProposalDialog} from "./Proposal";
import {objectIn, rewrite} from "./rewrite";
import {FileEditor, SaveBar, useVerdict} from "./Saving";

const TABS = ["Diagram", "Indexes", "Files"] as const;

// With `fact`, a model that has no file yet is begun on that table.
export function ModelPage({name, fact, onSaved}: {name: string; fact: string | null; onSaved: () => void}): VNode {
    const tables = useProject().catalog.value ?? [];
    const [modelFile, indexesFile] = [`${name}/model.json`, `${name}/indexes.json`];
    const drafts = useDrafts([modelFile, indexesFile], {onSaved});
    const verdict = useVerdict(drafts, [modelFile, indexesFile]);
    const [tab, setTab] = useState<(typeof TABS)[number]>("Diagram");
    const [isTuning, setTuning] = useState(false);
    const [model, indexes] = [modelFile, indexesFile].map(file => objectIn(drafts.text(file))) as [
        ModelDef?,
        IndexesDef?,
    ];
    const isSaved = drafts.base(modelFile).tag !== null;
    // An edit that is undone leaves no trace in the layout.
    const change = (file: string) => (value: object) => {
        const anew = rewrite(drafts.base(file).text, value);
        drafts.edit({[file]: anew === drafts.base(file).text ? anew : rewrite(drafts.text(file), value)});
    };
    const begin = useLatest(() => drafts.text(modelFile) || change(modelFile)({fact, dimensions: [], measures: {}}));
    useEffect(() => void (fact && drafts.loaded.value && begin.current()), [fact, drafts.loaded.value, begin]);

    const body = (): VNode => {
        if (!drafts.text(modelFile) && !drafts.isChanged) return <Empty title={`There is no model ${name}`} />;
        if (tab === "Files")
            return (
                <div class="files">
                    {[modelFile, indexesFile].map(file => (
                        <FileEditor key={file} {...{file, drafts, verdict}} />
                    ))}
                </div>
            );
        if (!model || !indexes || !hasShape(model, indexes))
            return (
                <Empty title="A file has a mistake">
                    <button onClick={() => setTab("Files")}>Correct it</button>
                </Empty>
            );
        if (tab === "Indexes")
            return (
                <Indexes
                    {...{name, isSaved, model}}
                    def={indexes}
                    planned={verdict.indexes}
                    onChange={change(indexesFile)}
                />
            );
        const props = {model, tables, onChange: change(modelFile)};
        return (
            <>
                <Diagram {...props} />
                <Parts {...props} />
            </>
        );
    };
    return (
        <>
            <SaveBar drafts={drafts} verdict={verdict}>
                <h1>{name}</h1>
                <span class="grow">
                    <Tabs tabs={TABS} chosen={tab} onChoose={setTab} />
                </span>
                <button
                    onClick={() => setTuning(true)}
                    disabled={drafts.isChanged}
                    title={drafts.isChanged ? "Save or discard your edits first" : "Fit the indexes to the queries"}
                >
                    Tune…
                </button>
            </SaveBar>
            <div class="page stack">
                <Shown loaded={drafts.loaded}>{body}</Shown>
            </div>
            {isTuning && (
                <ProposalDialog
                    onAccepted={() => {
                        drafts.loaded.reload();
                        onSaved();
                    }}
                    onClose={() => setTuning(false)}
                />
            )}
        </>
    );
}
