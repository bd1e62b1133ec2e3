import type {VNode} from "preact";
import {useEffect, useMemo, useState} from "preact/hooks";
import {remove} from "../api/files";
import {describe, type Description} from "../api/project";
import {Conflict, useDrafts, type Drafts} from "../drafts";
import {modelsOf, useProject} from "../project";
import {go, link, redirect} from "../route";
import {WithSide} from "../ui/controls";
import {Dialog} from "../ui/Dialog";
import {Editor} from "../ui/Editor";
import {useAction, useKept, useLatest, useLoaded, useSettled} from "../ui/loading";
import {Menu} from "../ui/Menu";
import {Empty, ProblemNote, Shown, Waiting} from "../ui/states";
import {sqlLanguage} from "./language";
import {firstQuery, Library} from "./Library";
import {givenValues, Parameters, type Values} from "./Parameters";
import {Result, type Tab} from "./Result";
import {useRunner} from "./run";
import {SaveDialog} from "./SaveDialog";
import {ownFolder, savedQueries} from "./saved";

const MOST_RECENT = 12;
const LONGEST_RECENT = 100_000;
const MODIFIER = /Mac|iP/.test(navigator.userAgent) ? "⌘" : "Ctrl";

interface Events {
    onRecent: (sql: string) => void;
    onFiles: () => void;
}

interface SheetProps extends Events {
    sql: string;
    onChange: (sql: string) => void;
    saved?: {file: string; drafts: Drafts};
}

function Sheet({sql, onChange, saved, onRecent, onFiles}: SheetProps): VNode {
    const project = useProject();
    const tables = project.catalog.value;
    const model = modelsOf(tables).find(({name}) => saved?.file.startsWith(`${name}/`))?.name;
    const language = useMemo(() => sqlLanguage(tables ?? []), [tables]);
    const [values, setValues] = useState<Values>({});
    const [tab, setTab] = useState<Tab>("Table");
    const [dialog, setDialog] = useState<"save" | "delete">();
    const {run, start, cancel} = useRunner(project.name);
    const settled = useSettled(sql, 400);
    const described = useLoaded<Description>(
        async signal => (settled.trim() ? describe(project.name, {sql: settled, model}, signal) : {parameters: []}),
        [project.name, settled, model],
    );
    const typingProblem = settled === sql && !described.isLoading ? described.value?.error : undefined;
    const mayWrite = saved && (project.isAdmin || saved.file.startsWith(`${ownFolder(project.user)}/`));

    const runNow = (): void => {
        if (!sql.trim()) return;
        onRecent(sql);
        start(sql, async signal => {
            const {parameters} = sql.includes("$")
                ? await describe(project.name, {sql, model}, signal)
                : {parameters: []};
            return {sql, model, params: givenValues(parameters, values)};
        });
    };
    const save = (): void => (mayWrite ? saved.drafts.save.run() : setDialog("save"));
    const erase = useAction(async () => {
        await remove(`${project.name}/${saved?.file}`, saved?.drafts.base(saved.file).tag ?? null);
        saved?.drafts.discard();
        onFiles();
        go(link(project.name, "ask"));
    });
    const latest = useLatest({runNow, save, dialog, isSaved: !!saved});
    useEffect(() => {
        const onKey = (event: KeyboardEvent): void => {
            const act = {Enter: latest.current.runNow, s: latest.current.save}[event.key];
            if (!act || !(event.ctrlKey || event.metaKey) || document.querySelector("dialog[open]")) return;
            event.preventDefault();
            act();
        };
        addEventListener("keydown", onKey);
        if (latest.current.isSaved) latest.current.runNow();
        return () => removeEventListener("keydown", onKey);
    }, [latest]);

    const example = modelsOf(tables)[0] ?? tables?.[0];
    const name = saved?.file.replace(/^.*\/|\.sql$/gs, "") ?? "result";
    return (
        <>
            <div class="bar">
                <h1 class="grow">
                    {saved ? name : "New query"}
                    {saved?.drafts.isChanged && <small> edited</small>}
                </h1>
                <button
                    onClick={save}
                    disabled={!sql.trim() || (mayWrite && !saved.drafts.isChanged)}
                    title={`${MODIFIER}+S`}
                >
                    {saved && !mayWrite ? "Save a copy" : "Save"}
                </button>
                {saved && (
                    <Menu label="More" look="quiet">
                        <button onClick={() => setDialog("save")}>Save as…</button>
                        {saved.drafts.isChanged && <button onClick={saved.drafts.discard}>Discard my edits</button>}
                        {mayWrite && <button onClick={() => setDialog("delete")}>Delete…</button>}
                    </Menu>
                )}
                <button class="primary" onClick={runNow} disabled={!sql.trim()} title={`${MODIFIER}+Enter`}>
                    Run
                </button>
            </div>
            {saved && <Conflict drafts={saved.drafts} />}
            <div class="sheet">
                <Editor
                    label="SQL"
                    text={sql}
                    language={language}
                    onChange={onChange}
                    prompt={`Write SQL, and run it with ${MODIFIER}+Enter`}
                    problem={run.state === "failed" && run.sql === sql ? run.problem : typingProblem}
                />
            </div>
            <form
                onSubmit={event => {
                    event.preventDefault();
                    runNow();
                }}
            >
                <Parameters parameters={described.value?.parameters ?? []} values={values} onChange={setValues} />
                <button hidden />
            </form>
            {run.state === "idle" && (
                <Empty title="The answer will be here">
                    {example && !sql.trim() ? (
                        <button onClick={() => onChange(firstQuery(example))}>Start from an example</button>
                    ) : (
                        `Press ${MODIFIER}+Enter to run the query.`
                    )}
                </Empty>
            )}
            {run.state === "running" && (
                <Waiting>
                    Running… <button onClick={cancel}>Cancel</button>
                </Waiting>
            )}
            {run.state === "cancelled" && <Empty title="The query was cancelled" />}
            {run.state === "failed" && <ProblemNote problem={run.problem} />}
            {run.state === "answered" && (
                <Result query={run.query} answer={run.answer} name={name} tab={tab} onTab={setTab} />
            )}
            {dialog === "save" && (
                <SaveDialog
                    sql={sql}
                    onClose={() => setDialog(undefined)}
                    onSaved={file => {
                        onFiles();
                        go(link(project.name, "ask", {file}));
                    }}
                />
            )}
            {dialog === "delete" && (
                <Dialog title={`Delete ${name}?`} verb="Delete" action={erase} onClose={() => setDialog(undefined)}>
                    The file {saved?.file} is removed from the project.
                </Dialog>
            )}
        </>
    );
}

function SavedSheet({file, ...events}: Events & {file: string}): VNode {
    const drafts = useDrafts([file], {mustExist: true});
    return (
        <Shown loaded={drafts.loaded}>
            {() => (
                <Sheet
                    sql={drafts.text(file)}
                    onChange={sql => drafts.edit({[file]: sql})}
                    saved={{file, drafts}}
                    {...events}
                />
            )}
        </Shown>
    );
}

// SQL in a link is put into the editor, and not run: the link may be anyone's.
function NewSheet({given, ...events}: Events & {given: string | null}): VNode {
    const project = useProject();
    const [sql, setSql] = useKept(`${project.user}/${project.name}/sql`, "");
    const latest = useLatest((next: string) => {
        if (sql.trim() && sql !== next) events.onRecent(sql);
        setSql(next);
    });
    useEffect(() => {
        if (given === null) return;
        latest.current(given);
        redirect(link(project.name, "ask"));
    }, [given, latest, project.name]);
    return given === null ? <Sheet sql={sql} onChange={setSql} {...events} /> : <Waiting />;
}

export function Ask({keys}: {keys: URLSearchParams}): VNode {
    const {name, user} = useProject();
    const file = keys.get("file");
    const saved = useLoaded(signal => savedQueries(name, user, signal), [name, user]);
    const [recent, setRecent] = useKept<string[]>(`${user}/${name}/recent`, []);
    const events: Events = {
        onRecent: sql =>
            sql.length <= LONGEST_RECENT &&
            setRecent([sql, ...recent.filter(other => other !== sql)].slice(0, MOST_RECENT)),
        onFiles: saved.reload,
    };
    return (
        <WithSide label="Queries and tables" side={<Library saved={saved} open={file} recent={recent} />}>
            {file ? (
                <SavedSheet key={file} file={file} {...events} />
            ) : (
                <NewSheet given={keys.get("sql")} {...events} />
            )}
        </WithSide>
    );
}
