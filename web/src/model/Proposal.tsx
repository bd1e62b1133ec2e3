// What tune would change, as a diff to accept.
import type {VNode} from "preact";
import {useState} from "preact/hooks";
import {readIfThere, write} from "../api/files";
import {tune} from "../api/project";
import {useProject} from "../project";
import {link} from "../route";
import {Dialog} from "../ui/Dialog";
import {Diff} from "../ui/Diff";
import {useAction, useLoaded} from "../ui/loading";
import {ProblemNote, Waiting} from "../ui/states";
import {objectIn, rewrite} from "./rewrite";

const withoutMark = (text: string): string => text.replace(/^\uFEFF/, "");

// With `sql` it is for that query alone; otherwise for all that the project is asked.
export function ProposalDialog({
    sql,
    onAccepted,
    onClose,
}: {
    sql?: string;
    onAccepted?: () => void;
    onClose: () => void;
}): VNode {
    const project = useProject();
    const [isAccepted, setAccepted] = useState(false);
    const proposal = useLoaded(
        async signal => {
            const {account, files} = await tune(project.name, {sql}, signal);
            return {
                account,
                files: files.map(({path, before, text}) => ({
                    path,
                    before: before ?? "",
                    after: rewrite(before ?? "", objectIn(text) ?? {}),
                })),
            };
        },
        [project.name, sql],
    );
    const files = proposal.value?.files ?? [];
    const accept = useAction(async () => {
        const now = await Promise.all(files.map(({path}) => readIfThere(`${project.name}/${path}`)));
        const stale = files.find(({before}, i) => withoutMark(now[i]?.text ?? "") !== withoutMark(before));
        if (stale)
            throw new Error(
                `Someone has changed ${stale.path} meanwhile, so nothing was saved. Ask for the proposal again.`,
            );
        for (const [i, {path, after}] of files.entries())
            await write(`${project.name}/${path}`, after, now[i]?.tag ?? null);
        setAccepted(true);
        project.catalog.reload();
        onAccepted?.();
    });
    if (isAccepted)
        return (
            <Dialog title="The change is saved" onClose={onClose}>
                <p>
                    Its indexes answer once they are built.{" "}
                    <a
                        href={link(project.name, "operate", {model: files[0]?.path.replace(/\/.*/s, "") ?? ""})}
                        onClick={onClose}
                    >
                        See the build
                    </a>
                </p>
            </Dialog>
        );
    return (
        <Dialog
            title={proposal.value && !files.length ? "There is nothing to change" : "Proposed change"}
            isWide
            verb={files.length ? "Accept" : undefined}
            action={accept}
            onClose={onClose}
        >
            {proposal.isLoading && (
                <Waiting>Studying {sql ? "the query" : "the saved queries and the history"}…</Waiting>
            )}
            <ProblemNote problem={proposal.problem} />
            {proposal.value && <pre class="account">{proposal.value.account}</pre>}
            {files.map(file => (
                <Diff key={file.path} {...file} />
            ))}
        </Dialog>
    );
}
