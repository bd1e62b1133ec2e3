// From files to a project with a model.
import type {VNode} from "preact";
import {useState} from "preact/hooks";
import {problemOf, type Problem} from "../api/http";
import {init, type Drafted} from "../api/project";
import {currentUser} from "../api/session";
import {go, link, redirect, START} from "../route";
import {Field} from "../ui/controls";
import {bytes} from "../ui/format";
import {useAction} from "../ui/loading";
import {ProblemNote, Waiting} from "../ui/states";
import {FileDrop} from "./FileDrop";
import {plainName, sendFile} from "./uploads";

interface Outcome {
    project: string;
    drafted?: Drafted;
    problem?: Problem; // the project exists, but has no model
}

function Done({project, drafted, problem}: Outcome): VNode {
    if (!drafted)
        return (
            <>
                <h1>{project} has its tables, but no model yet</h1>
                <ProblemNote problem={problem} />
                <p>
                    <a class="button primary" href={link(project, "model", {file: "project.json"})}>
                        Correct the tables
                    </a>
                </p>
            </>
        );
    return (
        <>
            <h1>{project} is ready</h1>
            <p class="muted">
                This is what was found in your files. Its indexes are being built, and you can ask already.
            </p>
            <pre class="account">{drafted.account}</pre>
            {drafted.notes && <div class="note fair verbatim">{drafted.notes}</div>}
            <p class="row">
                <button class="primary" onClick={() => go(link(project, "explore"))}>
                    See a first chart
                </button>
                <a class="button" href={link(project, "model")}>
                    Look at the model
                </a>
            </p>
        </>
    );
}

export function Start({taken, onProjects}: {taken: string[]; onProjects: () => Promise<void>}): VNode {
    const [name, setName] = useState("");
    const [files, setFiles] = useState<File[]>([]);
    const [elsewhere, setElsewhere] = useState("");
    const [step, setStep] = useState("");
    const [outcome, setOutcome] = useState<Outcome>();
    const [sent] = useState(() => new Map<File, {project: string; path: string}>()); // so that a second try sends no file twice
    const add = (added: File[]): void => {
        setFiles([...files.filter(file => !added.some(other => other.name === file.name)), ...added]);
        if (!name && added[0]) setName(plainName(added[0]));
    };
    const begin = useAction(async () => {
        if (taken.includes(name)) throw new Error(`There is a project ${name} already. Choose another name.`);
        const sources = elsewhere
            .split("\n")
            .map(line => line.trim())
            .filter(Boolean);
        for (const file of files) {
            const path =
                (sent.get(file)?.project === name && sent.get(file)?.path) || (await sendFile(name, file, setStep));
            sent.set(file, {project: name, path});
            sources.push(path);
        }
        setStep("Reading the files, and looking for joins, dimensions and measures…");
        const found = await init(name, sources).then(
            drafted => ({drafted}),
            async (cause: unknown) => {
                if (!(await currentUser()).projects.some(each => each.name === name)) throw cause;
                return {problem: problemOf(cause)};
            },
        );
        redirect(START);
        await onProjects();
        setOutcome({project: name, ...found});
    });
    if (outcome)
        return (
            <main class="page narrow stack">
                <Done {...outcome} />
            </main>
        );
    return (
        <main class="page narrow">
            <form
                class="stack"
                onSubmit={event => {
                    event.preventDefault();
                    begin.run();
                }}
            >
                <h1>Begin with your files</h1>
                <p class="muted">
                    cuboidfs finds how they join and what to measure, and builds indexes so that answers come at once.
                </p>
                <FileDrop onFiles={add} />
                {files.map(file => (
                    <div key={file.name} class="row">
                        <span class="grow">{file.name}</span>
                        <span class="muted">{bytes(file.size)}</span>
                        <button
                            type="button"
                            class="quiet"
                            aria-label={`Remove ${file.name}`}
                            onClick={() => setFiles(files.filter(other => other !== file))}
                        >
                            ×
                        </button>
                    </div>
                ))}
                <div class="field">
                    <label>
                        <span>Or name data that the server can reach, one a line</span>
                        <textarea
                            rows={2}
                            value={elsewhere}
                            placeholder={"/srv/exports/sales\ns3://bucket/orders"}
                            onInput={event => setElsewhere(event.currentTarget.value)}
                        />
                    </label>
                </div>
                <Field label="Project's name" value={name} onInput={setName} pattern="[^.\/~][^\/]*" required />
                <ProblemNote problem={begin.problem} />
                {begin.isBusy ? (
                    <Waiting>{step}</Waiting>
                ) : (
                    <p>
                        <button class="primary" disabled={!files.length && !elsewhere.trim()}>
                            Create the project
                        </button>
                    </p>
                )}
            </form>
        </main>
    );
}
