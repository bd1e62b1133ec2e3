// Numbers and times, for people.
import type {Cell, Column} from "../api/project";
import {isNumber} from "../api/sql";

const SHORT = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 3});
const ROUNDED = new Intl.NumberFormat("en", {maximumFractionDigits: 2});
const SMALL = new Intl.NumberFormat("en", {maximumSignificantDigits: 4});

export const short = (value: number): string => SHORT.format(value);
export const rounded = (value: number): string => (Math.abs(value) < 1 ? SMALL : ROUNDED).format(value);
export const count = (value: number, noun: string, plural = `${noun}s`): string =>
    `${rounded(value)} ${value === 1 ? noun : plural}`;
export const sum = (values: (number | string)[]): number =>
    values.reduce<number>((total, value) => total + Number(value), 0);

export function duration(ms: number): string {
    return ms < 1000 ? `${Number(ms.toPrecision(ms < 1 ? 2 : 3))} ms` : `${(ms / 1000).toFixed(1)} s`;
}

export function bytes(size: number): string {
    const power = Math.min(Math.floor(Math.log2(size || 1) / 10), 4);
    return `${Number((size / 1024 ** power).toFixed(power ? 1 : 0))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

// A date or a time as its digits say, whatever its zone: charts show it as UTC, and so as it is written.
export function wallTime(text: string): Date {
    const [, day, time = "00:00:00"] = /^(\d{4}-\d\d-\d\d)(?:[ T]([\d:.]+))?/.exec(text) ?? [];
    return new Date(day ? `${day}T${time}Z` : NaN);
}

export function ago(utc: string): string {
    const seconds = (Date.now() - wallTime(utc).getTime()) / 1000;
    const [size, unit] =
        (
            [
                [86400, "day"],
                [3600, "hour"],
                [60, "minute"],
            ] as const
        ).find(([least]) => seconds >= least) ?? [];
    if (!utc) return "";
    return size ? `${count(Math.floor(seconds / size), unit)} ago` : "just now";
}

// Such numbers name things, and are neither added up nor grouped in thousands.
export const isLabel = (name: string): boolean => /(^|[_. ])(id|key|sk|year|code|zip|no|number)$/i.test(name);

// Exact numbers keep all their digits, and so do keys.
export function cellFormat({name: title, type, measure: name = title}: Column, isKey = false): (cell: Cell) => string {
    const format = (cell: string): string => {
        if (!isNumber(type) || isKey) return cell.slice(0, 1000);
        if (type === "DOUBLE" || type === "FLOAT")
            return /^-?[\d.]+$/.test(cell) && !isLabel(name) ? rounded(Number(cell)) : cell;
        return isLabel(name) ? cell : cell.replace(/\d+/, whole => whole.replace(/\B(?=(\d{3})+$)/g, ","));
    };
    return cell => (cell === null ? "NULL" : format(cell));
}

// On one line, a leading comment would seem to swallow the query.
export const gist = (sql: string): string => sql.replace(/^(\s*--.*\n)+/, "").slice(0, 400);
