import type {VNode} from "preact";
import {useState} from "preact/hooks";
import {ask, type Cell, type Table} from "../api/project";
import {isNumber, isTime, sqlText, tableSql} from "../api/sql";
import {useProject} from "../project";
import {Field, Tabs, toggled} from "../ui/controls";
import {Dialog} from "../ui/Dialog";
import {short} from "../ui/format";
import {useLoaded, useSettled} from "../ui/loading";
import {Shown} from "../ui/states";
import {keySql, keyTitle, typeOf, type Filter} from "./view";

const MOST_OFFERED = 100;

export function filterTitle(filter: Filter): string {
    const {values, from, to} = filter;
    if (!values) return `${filter.name} ${[from && `from ${from}`, to && `to ${to}`].filter(Boolean).join(" ")}`;
    const listed =
        values
            .slice(0, 2)
            .map(value => value ?? "NULL")
            .join(", ") + (values.length > 2 ? ` and ${values.length - 2} more` : "");
    return `${keyTitle(filter)} is ${filter.excludes ? "not " : ""}${listed}`;
}

function Values({model, filter, onChange}: {model: Table; filter: Filter; onChange: (filter: Filter) => void}): VNode {
    const project = useProject();
    const [typed, setTyped] = useState("");
    const wanted = useSettled(typed, 200);
    const key = keySql(model, filter);
    const found = useLoaded(
        async signal => {
            const where = wanted && `WHERE contains(lower(CAST(${key} AS VARCHAR)), lower(${sqlText(wanted)}))`;
            const sql = `SELECT ${key}, count(*) FROM ${tableSql(model)} AS m ${where} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ${MOST_OFFERED}`;
            return new Map(
                (await ask(project.name, {sql}, signal)).rows.map(([value = null, count]) => [value, Number(count)]),
            );
        },
        [project.name, model, key, wanted],
    );
    const chosen = filter.values ?? [];
    const offered = (counts: Map<Cell, number>): Cell[] => [
        ...chosen.filter(value => !counts.has(value)),
        ...counts.keys(),
    ];
    return (
        <>
            <Field label="Find a value" kind="search" value={typed} onInput={setTyped} autofocus />
            <div class="values">
                <Shown loaded={found}>
                    {counts =>
                        offered(counts).length ? (
                            offered(counts).map(value => (
                                <label key={JSON.stringify(value)} class="item">
                                    <input
                                        type="checkbox"
                                        checked={chosen.includes(value)}
                                        onChange={() => onChange({...filter, values: toggled(chosen, value)})}
                                    />
                                    <span class={value ? "" : "muted"}>
                                        {value === "" ? "(empty)" : (value ?? "NULL")}
                                    </span>
                                    <small aria-hidden>{counts.has(value) && short(counts.get(value) ?? 0)}</small>
                                </label>
                            ))
                        ) : (
                            <p class="muted">No value fits.</p>
                        )
                    }
                </Shown>
            </div>
            <label class="row">
                <input
                    type="checkbox"
                    checked={!!filter.excludes}
                    onChange={() => onChange({...filter, excludes: !filter.excludes})}
                />
                Leave these out
            </label>
        </>
    );
}

// An empty filter comes back as null.
export function FilterDialog({
    model,
    first,
    onDone,
    onClose,
}: {
    model: Table;
    first: Filter;
    onDone: (filter: Filter | null) => void;
    onClose: () => void;
}): VNode {
    const type = typeOf(model, first.name);
    const hasRange = isTime(type) || isNumber(type);
    const [filter, setFilter] = useState(first);
    const [tab, setTab] = useState<"Range" | "Values">(hasRange && !first.values ? "Range" : "Values");
    const {name, grain, values, excludes, from, to} = filter;
    const bound = {
        kind: isTime(type) ? "date" : "text",
        pattern: isTime(type) ? undefined : "-?\\d+(\\.\\d+)?",
    } as const;
    const apply = (): void => {
        if (tab === "Range") onDone(from || to ? {name, from, to} : null);
        else onDone(values?.length ? {name, grain, values, excludes} : null);
    };
    return (
        <Dialog title={`Filter by ${name}`} verb="Apply" action={apply} onClose={onClose}>
            {hasRange && <Tabs tabs={["Range", "Values"]} chosen={tab} onChoose={setTab} />}
            {tab === "Values" ? (
                <Values model={model} filter={filter} onChange={setFilter} />
            ) : (
                <div class="row">
                    <Field
                        label="From"
                        {...bound}
                        value={from ?? ""}
                        onInput={text => setFilter({...filter, from: text})}
                        autofocus
                    />
                    <Field
                        label="To, inclusive"
                        {...bound}
                        value={to ?? ""}
                        onInput={text => setFilter({...filter, to: text})}
                    />
                </div>
            )}
        </Dialog>
    );
}
