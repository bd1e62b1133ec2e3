import type {VNode} from "preact";
import {useMemo, useState} from "preact/hooks";
import {problemOf} from "../api/http";
import {ask, type Answer, type Row, type Table} from "../api/project";
import {modelsOf, useProject} from "../project";
import {Chart} from "../results/Chart";
import {Grid} from "../results/Grid";
import {Download, MissNote, RouteLine} from "../results/Route";
import {go, link} from "../route";
import {WithSide} from "../ui/controls";
import {Dialog} from "../ui/Dialog";
import {useLoaded} from "../ui/loading";
import {Empty, ProblemNote, Shown} from "../ui/states";
import {Fields, Shelves} from "./Fields";
import {
    drillChoices,
    drilled,
    firstView,
    keyTitle,
    MOST_PIVOT_VALUES,
    pivoted,
    readView,
    viewSql,
    type View,
} from "./view";

interface Outcome {
    sql: string;
    answer: Answer;
    rowKeys: number;
    isPivoted: boolean;
}

function Shape({
    outcome,
    view,
    onChange,
    onDrill,
}: {
    outcome: Outcome;
    view: View;
    onChange: (view: View) => void;
    onDrill?: (row: Row) => void;
}): VNode {
    const {
        answer: {plan, rows},
        rowKeys,
        isPivoted,
    } = outcome;
    const table = useMemo(
        () =>
            !isPivoted ? {columns: plan.columns, rows} : plan.truncated ? null : pivoted(plan.columns, rows, rowKeys),
        [plan, rows, rowKeys, isPivoted],
    );
    const keyCount = rowKeys + Number(isPivoted);
    const drillChart = useMemo(() => onDrill && ((row: Row) => onDrill(row.slice(0, keyCount))), [onDrill, keyCount]);
    if (!rows.length) return <Empty title="No rows fit these filters" />;
    return (
        <>
            <Chart
                columns={plan.columns}
                rows={rows}
                keyCount={keyCount}
                wanted={view.chart}
                onKind={chart => onChange({...view, chart})}
                onDrill={drillChart}
            />
            {!table && (
                <div class="note fair">
                    {plan.truncated
                        ? "A pivot of only the first rows would have false gaps"
                        : `More than ${MOST_PIVOT_VALUES} values do not fit in columns`}
                    , so they are listed. A filter makes them fewer.
                </div>
            )}
            {keyCount > 0 && (
                <Grid
                    key={outcome.sql}
                    {...(table ?? {columns: plan.columns, rows})}
                    keyCount={table ? rowKeys : keyCount}
                    onDrill={table ? onDrill && (row => onDrill(row.slice(0, rowKeys))) : drillChart}
                />
            )}
        </>
    );
}

function Viewing({models, model, view}: {models: Table[]; model: Table; view: View}): VNode {
    const project = useProject();
    const [drillsInto, setDrillsInto] = useState<Row>();
    const [copied, setCopied] = useState<string>();
    const sql = viewSql(model, view);
    const [rowKeys, isPivoted] = [view.rows.length, !!view.pivot];
    const loaded = useLoaded(
        async signal => ({sql, rowKeys, isPivoted, answer: await ask(project.name, {sql}, signal)}),
        [project.name, sql, rowKeys, isPivoted],
    );
    const address = (next: View): string => link(project.name, "explore", {view: JSON.stringify(next)});
    const onChange = (next: View): void => go(address(next));
    const choices = drillChoices(model, view);
    const outcome = loaded.problem ? undefined : loaded.value;
    const copy = (): void => {
        onChange(view); // a first view has none in its address
        void navigator.clipboard.writeText(location.href).then(() => setCopied(sql));
    };
    return (
        <WithSide label="Measures and dimensions" side={<Fields {...{models, model, view, onChange}} />}>
            <Shelves {...{model, view, onChange}} />
            <div class="bar">
                <span class="grow">
                    {loaded.isLoading ? (
                        <span class="spinner" role="status" aria-label="Loading" />
                    ) : (
                        outcome && <RouteLine answer={outcome.answer} />
                    )}
                </span>
                {isSecureContext && (
                    <button class="quiet" onClick={copy}>
                        {copied === sql ? "Copied" : "Copy link"}
                    </button>
                )}
                <a class="button quiet" href={link(project.name, "ask", {sql})}>
                    Open as SQL
                </a>
                <Download query={{sql}} name={model.name} />
            </div>
            {outcome && <MissNote plan={outcome.answer.plan} query={{sql: outcome.sql}} />}
            <div class="exploring" aria-busy={loaded.isLoading}>
                <Shown loaded={{...loaded, value: outcome}}>
                    {shown => (
                        <Shape
                            outcome={shown}
                            view={view}
                            onChange={onChange}
                            onDrill={rowKeys && choices.length && !loaded.isLoading ? setDrillsInto : undefined}
                        />
                    )}
                </Shown>
            </div>
            {drillsInto && (
                <Dialog
                    title={`Split ${drillsInto.map(cell => cell ?? "NULL").join(" · ")} by`}
                    onClose={() => setDrillsInto(undefined)}
                >
                    <div class="chips">
                        {choices.map(key => (
                            <button
                                key={keyTitle(key)}
                                type="button"
                                class="chip"
                                onClick={() => {
                                    onChange(drilled(view, drillsInto, key));
                                    setDrillsInto(undefined);
                                }}
                            >
                                {keyTitle(key)}
                            </button>
                        ))}
                    </div>
                </Dialog>
            )}
        </WithSide>
    );
}

function Opened({models, written}: {models: Table[]; written: string | null}): VNode {
    const project = useProject();
    const read = useMemo(() => {
        try {
            return {view: written ? readView(written, models) : models[0] && firstView(models[0])};
        } catch (cause) {
            return {problem: problemOf(cause)};
        }
    }, [written, models]);
    const model = models.find(({name}) => name === read.view?.model);
    if (read.problem)
        return (
            <main class="page">
                <ProblemNote problem={read.problem}>
                    <a class="button" href={link(project.name, "explore")}>
                        Start afresh
                    </a>
                </ProblemNote>
            </main>
        );
    if (read.view && model) return <Viewing models={models} model={model} view={read.view} />;
    return (
        <Empty title="There is no model to explore">
            {project.isAdmin ? (
                <a class="button primary" href={link(project.name, "model")}>
                    Make one
                </a>
            ) : (
                "None of this project's models is open to you."
            )}
        </Empty>
    );
}

export function Explore({keys}: {keys: URLSearchParams}): VNode {
    const {catalog} = useProject();
    const models = useMemo(() => modelsOf(catalog.value), [catalog.value]);
    return <Shown loaded={catalog}>{() => <Opened models={models} written={keys.get("view")} />}</Shown>;
}
