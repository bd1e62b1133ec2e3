import type {VNode} from "preact";
import {useState} from "preact/hooks";
import {modelNames, readIfThere} from "../api/files";
import {problemOf} from "../api/http";
import {check, init} from "../api/project";
import {tableKey} from "../api/sql";
import {useProject} from "../project";
import {go, link} from "../route";
import {Field, Select, WithSide} from "../ui/controls";
import {Dialog} from "../ui/Dialog";
import {useAction, useLoaded} from "../ui/loading";
import {Empty, ProblemNote, Shown, Waiting} from "../ui/states";
import {ModelPage} from "./ModelPage";
import {ProjectPage} from "./ProjectPage";
import {objectIn} from "./rewrite";
import {TablePage} from "./TablePage";

function NewModelDialog({taken, onClose}: {taken: string[]; onClose: () => void}): VNode {
    const project = useProject();
    const tables = project.catalog.value?.filter(({kind}) => kind === "table").map(tableKey) ?? [];
    const [name, setName] = useState("");
    const [fact, setFact] = useState(tables[0] ?? "");
    const begin = (): void => {
        if (taken.includes(name)) return;
        go(link(project.name, "model", {model: name, fact}));
        onClose();
    };
    return (
        <Dialog title="A new model" verb="Begin" action={begin} onClose={onClose}>
            <Field
                label="Name"
                value={name}
                onInput={setName}
                pattern="[^.\/~][^\/]*"
                help={taken.includes(name) ? "That name is taken." : undefined}
                required
                autofocus
            />
            <p class="row">
                Its rows are those of <Select label="Fact table" value={fact} options={tables} onChoose={setFact} />
            </p>
        </Dialog>
    );
}

function NoModel({onFound}: {onFound: () => void}): VNode {
    const {name} = useProject();
    const find = useAction(async () => {
        await init(name, []);
        onFound();
    });
    return (
        <Empty title="This project has no model yet">
            <p>A model says how the tables join, and what to group by and measure.</p>
            {find.isBusy ? (
                <Waiting>Reading the tables…</Waiting>
            ) : (
                <button class="primary" onClick={() => find.run()}>
                    Find one in the data
                </button>
            )}
            <ProblemNote problem={find.problem} />
        </Empty>
    );
}

export function Model({keys}: {keys: URLSearchParams}): VNode {
    const {name: project, catalog} = useProject();
    const [isBeginning, setBeginning] = useState(false);
    // From the files, since the catalog lacks whatever has a mistake.
    const defined = useLoaded(
        async signal => {
            const [models, {text}] = await Promise.all([
                modelNames(project, signal),
                readIfThere(`${project}/project.json`, signal),
            ]);
            const def: {tables?: object} = objectIn(text) ?? {};
            const problem = await check(project, {"project.json": text}, signal).then(() => undefined, problemOf);
            return {models, problem, tables: Object.keys(def.tables ?? {})};
        },
        [project],
    );
    const reload = (): void => {
        defined.reload();
        catalog.reload();
    };
    const {models = [], tables = []} = defined.value ?? {};
    const [table, file] = [keys.get("table"), keys.get("file")];
    const model = table || file ? undefined : (keys.get("model") ?? models[0]);
    const side = (
        <>
            <h2>
                Models{" "}
                <button disabled={!catalog.value} onClick={() => setBeginning(true)}>
                    New model
                </button>
            </h2>
            {[...new Set([...models, ...(model ? [model] : [])])].map(name => (
                <a key={name} class="item" href={link(project, "model", {model: name})} aria-current={name === model}>
                    <span>{name}</span>
                </a>
            ))}
            <h2>
                Tables <a href={link(project, "model", {file: "project.json"})}>Add or edit</a>
            </h2>
            {tables.map(name => (
                <a key={name} class="item" href={link(project, "model", {table: name})} aria-current={name === table}>
                    <span>{name}</span>
                </a>
            ))}
        </>
    );
    const page = (): VNode => {
        if (file) return <ProjectPage onSaved={reload} />;
        if (table) return <TablePage key={table} name={table} />;
        return model ? (
            <ModelPage key={model} name={model} fact={keys.get("fact")} onSaved={reload} />
        ) : (
            <NoModel onFound={reload} />
        );
    };
    return (
        <WithSide label="Models and tables" side={side}>
            <ProblemNote problem={file ? undefined : defined.value?.problem}>
                <a class="button" href={link(project, "model", {file: "project.json"})}>
                    Correct it
                </a>
            </ProblemNote>
            <Shown loaded={defined}>{page}</Shown>
            {isBeginning && <NewModelDialog taken={models} onClose={() => setBeginning(false)} />}
        </WithSide>
    );
}
