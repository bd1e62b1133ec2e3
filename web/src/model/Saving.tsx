// Checking definitions as they are edited, and saving them after a look at the diff.
import {json} from "@codemirror/lang-json";
import type {ComponentChildren, VNode} from "preact";
import {useState} from "preact/hooks";
import type {Problem} from "../api/http";
import {check, type PlannedIndex} from "../api/project";
import {Conflict, type Drafts} from "../drafts";
import {useProject} from "../project";
import {Dialog} from "../ui/Dialog";
import {Diff} from "../ui/Diff";
import {Editor} from "../ui/Editor";
import {useLoaded, useSettled} from "../ui/loading";
import {ProblemNote} from "../ui/states";

const JSON_LANGUAGE = json();

export interface Verdict {
    isPending: boolean;
    problem?: Problem;
    indexes: PlannedIndex[]; // as of the last texts without a mistake
}

export function useVerdict(drafts: Drafts, files: string[]): Verdict {
    const {name} = useProject();
    const texts = JSON.stringify(
        files
            .map(file => [file, drafts.text(file)])
            .filter(([file = "", text]) => text || drafts.changed.includes(file)),
    );
    const settled = useSettled(texts, 250);
    const {
        value = [],
        problem,
        isLoading,
    } = useLoaded(
        signal => check(name, Object.fromEntries(JSON.parse(settled) as [string, string][]), signal),
        [name, settled],
    );
    return {isPending: isLoading || settled !== texts, problem, indexes: value};
}

export function SaveBar({
    drafts,
    verdict,
    children,
}: {
    drafts: Drafts;
    verdict: Verdict;
    children: ComponentChildren;
}): VNode {
    const [isReviewing, setReviewing] = useState(false);
    const save = (): void => {
        setReviewing(false);
        drafts.save.run();
    };
    return (
        <>
            <div class="bar">
                {children}
                {drafts.isChanged && (
                    <button class="quiet" onClick={drafts.discard}>
                        Discard
                    </button>
                )}
                <button
                    class="primary"
                    disabled={!drafts.isChanged || verdict.isPending || !!verdict.problem || drafts.save.isBusy}
                    onClick={() => setReviewing(true)}
                >
                    Save…
                </button>
            </div>
            <Conflict drafts={drafts} />
            <ProblemNote problem={verdict.problem} />
            {isReviewing && (
                <Dialog
                    title="Save these changes?"
                    isWide
                    verb="Save"
                    action={save}
                    onClose={() => setReviewing(false)}
                >
                    {drafts.changed.map(path => (
                        <Diff key={path} path={path} before={drafts.base(path).text} after={drafts.text(path)} />
                    ))}
                </Dialog>
            )}
        </>
    );
}

export function FileEditor({file, drafts, verdict}: {file: string; drafts: Drafts; verdict: Verdict}): VNode {
    return (
        <section class="file">
            <h2>{file}</h2>
            <Editor
                label={file}
                text={drafts.text(file)}
                language={JSON_LANGUAGE}
                onChange={text => drafts.edit({[file]: text})}
                problem={verdict.problem?.file === file && !verdict.isPending ? verdict.problem : undefined}
            />
        </section>
    );
}
