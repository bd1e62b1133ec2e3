// What a diagram cannot show of a model: its joins' conditions, expressions, filter and segments.
import type {VNode} from "preact";
import {useState} from "preact/hooks";
import type {Table} from "../api/project";
import {isTime} from "../api/sql";
import {Card, Field, Listing, Select, toggled} from "../ui/controls";
import {aliasOf, columnNames, relationsOf, withEntry, type Join, type ModelDef} from "./definition";

interface Props {
    model: ModelDef;
    onChange: (model: ModelDef) => void;
}

const remover = (name: string, onClick: () => void): VNode => (
    <button class="quiet" aria-label={`Remove ${name}`} onClick={onClick}>
        ×
    </button>
);

function sqlInput(label: string, value: string, onInput: (sql: string) => void): VNode {
    return (
        <input
            class="code"
            aria-label={label}
            value={value}
            spellcheck={false}
            onInput={event => onInput(event.currentTarget.value)}
        />
    );
}

function Joins({model, onChange}: Props): VNode {
    const {joins = []} = model;
    const set = (old: Join, next: Partial<Join>): void =>
        onChange({...model, joins: joins.map(join => (join === old ? {...join, ...next} : join))});
    return (
        <Card title="Joins">
            <Listing
                headings={["Table", "Kind", "On", ""]}
                ifEmpty="The model has its fact table alone."
                rows={joins.map(join => [
                    aliasOf(join),
                    <Select
                        label={`Kind of join to ${aliasOf(join)}`}
                        value={join.type ?? "inner"}
                        options={["inner", "left"]}
                        onChoose={type => set(join, {type})}
                    />,
                    sqlInput(`Condition of ${aliasOf(join)}`, join.on, on => set(join, {on})),
                    remover(`the join to ${aliasOf(join)}`, () =>
                        onChange({...model, joins: joins.length > 1 ? toggled(joins, join) : undefined}),
                    ),
                ])}
            />
        </Card>
    );
}

const KINDS = {
    measures: {title: "Measures", noun: "measure", example: "sum(price * qty)"},
    computed: {title: "Computed columns", noun: "column", example: "CAST(ts AS DATE)"},
};

function Expressions({kind, model, onChange}: Props & {kind: keyof typeof KINDS}): VNode {
    const {title, noun, example} = KINDS[kind];
    const {dimensions = []} = model;
    const [name, setName] = useState("");
    const [sql, setSql] = useState("");
    const isTaken = Object.hasOwn(model[kind] ?? {}, name);
    const set = (key: string, value?: string): void =>
        onChange({
            ...model,
            [kind]: withEntry(model[kind], key, value),
            dimensions:
                kind === "computed" && value === undefined
                    ? model.dimensions?.filter(each => each !== key)
                    : model.dimensions,
        });
    const add = (event: Event): void => {
        event.preventDefault();
        set(name, sql);
        setName("");
        setSql("");
    };
    return (
        <Card title={title}>
            <Listing
                headings={["Name", "SQL", ""]}
                ifEmpty="None yet."
                rows={Object.entries(model[kind] ?? {}).map(([key, value]) => [
                    key,
                    sqlInput(`SQL of ${key}`, value, next => set(key, next)),
                    <span class="row tight">
                        {kind === "computed" && (
                            <button
                                class="pick"
                                aria-pressed={dimensions.includes(key)}
                                aria-label={`${key} as a dimension`}
                                title="Group and filter by it"
                                onClick={() => onChange({...model, dimensions: toggled(dimensions, key)})}
                            >
                                D
                            </button>
                        )}
                        {remover(key, () => set(key))}
                    </span>,
                ])}
            />
            <form class="row adding" onSubmit={add}>
                <Field
                    label={`New ${noun}`}
                    value={name}
                    onInput={setName}
                    placeholder="name"
                    help={isTaken ? "That name is taken." : undefined}
                    required
                />
                <Field label="Its SQL" value={sql} onInput={setSql} placeholder={example} required />
                <button disabled={isTaken}>Add</button>
            </form>
        </Card>
    );
}

function Segments({model, tables, onChange}: Props & {tables: Table[]}): VNode {
    const {column = "", every = "month"} = model.segments ?? {};
    const times = columnNames(relationsOf(model, tables), ({type}) => isTime(type));
    return (
        <Card title="Segments">
            <p class="row">
                Split by
                <Select
                    label="Segment column"
                    value={column}
                    options={[...new Set(["", column, ...times])]}
                    onChoose={next =>
                        onChange({...model, segments: next ? {...model.segments, column: next, every} : undefined})
                    }
                />
                {column && (
                    <>
                        for each{" "}
                        <Select
                            label="Segment period"
                            value={every}
                            options={["day", "month", "year"]}
                            onChoose={next => onChange({...model, segments: {...model.segments, every: next}})}
                        />
                    </>
                )}
            </p>
            <small>New data rebuilds only the segments that it falls in.</small>
        </Card>
    );
}

function Filter({model, onChange}: Props): VNode {
    return (
        <Card title="Filter">
            {sqlInput("Condition on the rows", model.filter ?? "", sql =>
                onChange({...model, filter: sql || undefined}),
            )}
            <small>
                Only the rows that meet it are built, and only queries that imply it can hit. Empty means all rows.
            </small>
        </Card>
    );
}

export function Parts({tables, ...props}: Props & {tables: Table[]}): VNode {
    return (
        <div class="cards">
            <Expressions kind="measures" {...props} />
            <Expressions kind="computed" {...props} />
            <Joins {...props} />
            <Segments tables={tables} {...props} />
            <Filter {...props} />
        </div>
    );
}
