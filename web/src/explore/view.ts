// What is being explored, and the SQL for it. A view travels in a link, so nothing in one is trusted.
import type {Cell, Column, Row, Table} from "../api/project";
import {isNumber, isTime, sqlName, sqlText, tableSql} from "../api/sql";

export const GRAINS = ["year", "quarter", "month", "week", "day", "hour"] as const;
export type Grain = (typeof GRAINS)[number];
export const COUNT = "count(*)"; // among the measures

export interface Key {
    name: string;
    grain?: Grain;
}

export interface Filter extends Key {
    values?: Cell[];
    excludes?: boolean;
    from?: string;
    to?: string;
}

export interface View {
    model: string;
    measures: string[];
    rows: Key[];
    pivot?: Key;
    filters: Filter[];
    chart?: string;
}

export const typeOf = (model: Table, name: string): string =>
    model.columns.find(column => column.name === name)?.type ?? "";
export const measureTitle = (name: string): string => (name === COUNT ? "rows" : name);
export const keyTitle = ({name, grain}: Key): string =>
    !grain || name.toLowerCase() === grain ? name : `${name} (${grain})`;
export const grainsOf = (type: string): Grain[] =>
    GRAINS.filter(grain => isTime(type) && (grain !== "hour" || type !== "DATE"));
export const keysOf = (view: View): Key[] => [...view.rows, ...(view.pivot ? [view.pivot] : [])];
export const newKey = (model: Table, name: string): Key =>
    isTime(typeOf(model, name)) ? {name, grain: "month"} : {name};

export function firstView(model: Table): View {
    const name = model.dimensions.find(each => isTime(typeOf(model, each))) ?? model.dimensions[0];
    const rows: Key[] = name ? [isTime(typeOf(model, name)) ? {name, grain: "day"} : {name}] : [];
    return {model: model.name, measures: [model.measures[0]?.name ?? COUNT], rows, filters: []};
}

type Unknown = Record<string, unknown>;
const objectOf = (value: unknown): Unknown => (typeof value === "object" && value ? (value as Unknown) : {});
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const textOf = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);

// It fails rather than leave out a filter, which would show other numbers under the same link.
export function readView(written: string, models: Table[]): View {
    let given: Unknown;
    try {
        given = objectOf(JSON.parse(written));
    } catch {
        throw new Error("This link is damaged. It may have been cut short.");
    }
    const model = models.find(({name}) => name === given.model);
    if (!model) throw new Error(`This link is for the model ${textOf(given.model)}, which is gone or not open to you.`);
    const known = (name: unknown, names: string[]): string => {
        if (typeof name === "string" && names.includes(name)) return name;
        throw new Error(`This link uses ${textOf(name)}, which is gone or not open to you.`);
    };
    const key = (value: unknown): Key => {
        const name = known(objectOf(value).name, model.dimensions);
        return {name, grain: grainsOf(typeOf(model, name)).find(grain => grain === objectOf(value).grain)};
    };
    const filter = (value: unknown): Filter => {
        const {values, excludes, from, to} = objectOf(value);
        return {
            ...key(value),
            values: values ? listOf(values).map(each => textOf(each) ?? null) : undefined,
            excludes: excludes === true || undefined,
            from: textOf(from),
            to: textOf(to),
        };
    };
    return {
        model: model.name,
        measures: listOf(given.measures).map(name => known(name, [COUNT, ...model.measures.map(each => each.name)])),
        rows: listOf(given.rows).map(key),
        pivot: given.pivot ? key(given.pivot) : undefined,
        filters: listOf(given.filters).map(filter),
        chart: textOf(given.chart),
    };
}

// Through the model's alias, so that no name in the select list can stand in for a column.
export function keySql(model: Table, {name, grain}: Key): string {
    const column = `m.${sqlName(name)}`;
    if (!grain || (grain === "day" && typeOf(model, name) === "DATE")) return column;
    if (grain === "day") return `CAST(${column} AS DATE)`;
    return grain === "hour" ? `date_trunc('hour', ${column})` : `CAST(date_trunc('${grain}', ${column}) AS DATE)`;
}

function conditionsOf(model: Table, filter: Filter): string[] {
    const type = typeOf(model, filter.name);
    // In quotes, 1.5 would be rounded to an integer; bare, it would be a DECIMAL, which few floats equal.
    const literal = (text: string): string =>
        isNumber(type) && !["FLOAT", "DOUBLE"].includes(type) && /^-?\d+(\.\d+)?$/.test(text) ? text : sqlText(text);
    if (!filter.values) {
        const bounded = keySql(model, {name: filter.name, grain: isTime(type) ? "day" : undefined});
        return [
            filter.from && `${bounded} >= ${literal(filter.from)}`,
            filter.to && `${bounded} <= ${literal(filter.to)}`,
        ].flatMap(each => each || []);
    }
    const key = keySql(model, filter);
    const listed = filter.values
        .filter(value => value !== null)
        .map(literal)
        .join(", ");
    const keepsNull = filter.values.includes(null) !== !!filter.excludes;
    if (!listed) return filter.values.length ? [`${key} IS ${keepsNull ? "" : "NOT "}NULL`] : [];
    const test = `${key} ${filter.excludes ? "NOT " : ""}IN (${listed})`;
    return [keepsNull ? `(${test} OR ${key} IS NULL)` : test];
}

export function viewSql(model: Table, view: View): string {
    const keys = keysOf(view);
    const measures = view.measures.length ? view.measures : [COUNT];
    const items = [
        ...keys.map(key => `${keySql(model, key)} AS ${sqlName(keyTitle(key))}`),
        ...measures.map(
            name => `${name === COUNT ? COUNT : `MEASURE(${sqlName(name)})`} AS ${sqlName(measureTitle(name))}`,
        ),
    ];
    const conditions = view.filters.flatMap(filter => conditionsOf(model, filter));
    const places = keys.map((_, i) => i + 1).join(", ");
    const firstType = typeOf(model, keys[0]?.name ?? "");
    return [
        `SELECT ${items.join(",\n       ")}`,
        `FROM ${tableSql(model)} AS m`,
        conditions.length > 0 && `WHERE ${conditions.join("\n  AND ")}`,
        places && `GROUP BY ${places}`,
        places && `ORDER BY ${isTime(firstType) || isNumber(firstType) ? "" : `${keys.length + 1} DESC, `}${places}`,
    ]
        .filter(Boolean)
        .join("\n");
}

// Keeps only the rows that have these values of the first keys, and splits them by another.
export function drilled(view: View, row: Row, next: Key): View {
    const filters = keysOf(view)
        .slice(0, row.length)
        .map((key, i) => ({...key, values: [row[i] ?? null]}));
    const others = view.filters.filter(
        old => !old.values || !filters.some(({name, grain}) => name === old.name && grain === old.grain),
    );
    return {
        ...view,
        rows: [next],
        pivot: row.length > view.rows.length ? undefined : view.pivot,
        filters: [...others, ...filters],
        chart: undefined,
    };
}

export function drillChoices(model: Table, view: View): Key[] {
    const finer = view.rows.flatMap(({name, grain}) => {
        const grains = grainsOf(typeOf(model, name));
        return grain ? grains.slice(grains.indexOf(grain) + 1).map(each => ({name, grain: each})) : [];
    });
    const isSettled = (name: string): boolean =>
        keysOf(view).some(key => key.name === name) ||
        view.filters.some(
            filter => filter.name === name && filter.values?.length === 1 && !filter.excludes && !filter.grain,
        );
    return [...finer, ...model.dimensions.filter(name => !isSettled(name)).map(name => newKey(model, name))];
}

export const MOST_PIVOT_VALUES = 200;

// Spreads the last key's values over columns. Gives null if there are too many.
export function pivoted(columns: Column[], rows: Row[], rowKeys: number): {columns: Column[]; rows: Row[]} | null {
    const measures = columns.slice(rowKeys + 1);
    const values = [...new Set(rows.map(row => row[rowKeys] ?? null))];
    if (values.length > MOST_PIVOT_VALUES) return null;
    const byValue = isNumber(columns[rowKeys]?.type ?? "")
        ? (a: string, b: string) => Number(a) - Number(b)
        : (a: string, b: string) => a.localeCompare(b);
    values.sort((a, b) => (a === null || b === null ? Number(a === null) - Number(b === null) : byValue(a, b)));
    const places = new Map(values.map((value, i) => [value, rowKeys + i * measures.length]));
    const lines = new Map<string, Row>();
    for (const row of rows) {
        const key = JSON.stringify(row.slice(0, rowKeys));
        const line = lines.get(key) ?? [
            ...row.slice(0, rowKeys),
            ...Array<Cell>(values.length * measures.length).fill(""),
        ];
        line.splice(places.get(row[rowKeys] ?? null) ?? 0, measures.length, ...row.slice(rowKeys + 1));
        lines.set(key, line);
    }
    const spread = values.flatMap(value =>
        measures.map(({name, type}) => ({
            type,
            measure: name,
            name: (value ?? "NULL") + (measures.length > 1 ? ` · ${name}` : ""),
        })),
    );
    return {columns: [...columns.slice(0, rowKeys), ...spread], rows: [...lines.values()]};
}
