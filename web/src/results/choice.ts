// Which charts fit a result. No chart adds up rows: a mean or a distinct count would come out wrong.
import type {Column, Row} from "../api/project";
import {isNumber, isTime} from "../api/sql";
import {isLabel} from "../ui/format";

export type ChartKind = "figures" | "line" | "columns" | "bars" | "dots" | "histogram";

export interface Choice {
    kinds: ChartKind[]; // the best first; none if there is nothing to draw
    keys: number[]; // columns that tell rows apart, the one for the axis first
    values: number[];
}

const FEW_PERIODS = 8;

const isUnique = (rows: Row[], keys: number[]): boolean =>
    new Set(rows.map(row => JSON.stringify(keys.map(i => row[i])))).size === rows.length;

function findKeys(columns: Column[], rows: Row[]): number[] {
    const keys = columns.flatMap(({name, type}, i) => (!isNumber(type) || isLabel(name) ? [i] : []));
    const leading = columns[0]?.type.includes("INT") && columns.length > 1 && rows.length > 1 && !keys.includes(0);
    return leading && (keys.length ? !isUnique(rows, keys) : true) && isUnique(rows, [0, ...keys])
        ? [0, ...keys]
        : keys;
}

function kindsFor(columns: Column[], rows: Row[], keys: number[], valueCount: number): ChartKind[] {
    const type = columns[keys[0] ?? -1]?.type;
    if (!valueCount || !rows.length) return [];
    if (type === undefined)
        return rows.length === 1 ? ["figures"] : valueCount > 1 ? ["dots", "histogram"] : ["histogram"];
    const isOrdered =
        isTime(type) || (isNumber(type) && !/(id|key|sk|code|zip)$/i.test(columns[keys[0] ?? -1]?.name ?? ""));
    if (!isUnique(rows, keys)) return isOrdered ? ["dots", "histogram"] : ["histogram"];
    if (!isOrdered) return ["bars", "histogram"];
    const points = new Set(rows.map(row => row[keys[0] ?? 0])).size;
    return points < FEW_PERIODS ? ["columns", "line", "dots"] : ["line", "columns", "dots"];
}

// `keyCount` says that just the first so many columns are keys.
export function chooseChart(columns: Column[], rows: Row[], keyCount?: number): Choice {
    const found = keyCount === undefined ? findKeys(columns, rows) : columns.slice(0, keyCount).map((_, i) => i);
    const keys = found.toSorted(
        (a, b) => Number(isTime(columns[b]?.type ?? "")) - Number(isTime(columns[a]?.type ?? "")),
    );
    const values = columns.flatMap(({type}, i) => (isNumber(type) && !keys.includes(i) ? [i] : []));
    return {kinds: kindsFor(columns, rows, keys, values.length), keys, values};
}
