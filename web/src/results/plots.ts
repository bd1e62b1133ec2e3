// One value of a result, as each kind of chart.
import * as Plot from "@observablehq/plot";
import type {Column, Row} from "../api/project";
import {isTime} from "../api/sql";
import {count, rounded, short, wallTime} from "../ui/format";
import type {ChartKind} from "./choice";
import {COLORS} from "./Figure";

const MOST_BARS = 15;
const MOST_COLUMNS = 400;
const MOST_POINTS = 20000;
const LETTER = 7;

interface Point {
    row: Row;
    label: string;
    x: Date | number;
    series: string;
    value: number;
}

export interface Drawing {
    series: string[];
    cut?: string; // what was left out
    options: (width: number) => Plot.PlotOptions;
}

export interface Subject {
    columns: Column[];
    rows: Row[];
    keys: number[];
    value: number;
    height: number;
    onDrill?: (row: Row) => void;
}

// No two rows get one text, or their bars would be stacked.
const textOf = (row: Row, keys: number[]): string =>
    keys.map(i => row[i]?.replace(/^"*NULL"*$|.* · .*/s, '"$&"') ?? "NULL").join(" · ");
const distinct = (texts: string[]): string[] => [...new Set(texts)];
const clipped = (text: string, most: number): string => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const tipOf = (point: Point): string =>
    [point.label, point.series, isNaN(point.value) ? "no number" : rounded(point.value)].filter(Boolean).join("\n");

function pointsOf({columns, rows, value}: Subject, axis: number[], seriesKeys: number[]): Point[] {
    const [first = 0] = axis;
    const place = isTime(columns[first]?.type ?? "") ? wallTime : (text: string) => Number(text || NaN);
    return rows.map(row => ({
        row,
        label: textOf(row, axis),
        x: place(row[first] ?? ""),
        series: textOf(row, seriesKeys),
        value: Number(row[value] ?? NaN),
    }));
}

function largestSeries(points: Point[]): string[] {
    const sizes = new Map<string, number>();
    for (const {series, value} of points) sizes.set(series, (sizes.get(series) ?? 0) + Math.abs(value || 0));
    return [...sizes].sort((a, b) => b[1] - a[1]).map(([series]) => series);
}

// Makes each of a mark's shapes drill into its row.
function drilling(points: Point[], onDrill?: (row: Row) => void): Plot.RenderFunction {
    return (index, scales, values, dimensions, context, next) => {
        const group = next?.(index, scales, values, dimensions, context) ?? null;
        for (const [i, shape] of [...(onDrill && group ? group.children : [])].entries()) {
            shape.classList.add("drills");
            shape.addEventListener("click", () => onDrill?.(points[index[i] ?? -1]?.row ?? []));
        }
        return group;
    };
}

function bars(subject: Subject): Drawing {
    const [first = 0, ...others] = subject.keys;
    const isGrouped =
        others.length > 0 && distinct(subject.rows.map(row => textOf(row, others))).length <= COLORS.length;
    const all = isGrouped ? pointsOf(subject, [first], others) : pointsOf(subject, subject.keys, []);
    const series = isGrouped ? distinct(all.map(point => point.series)) : [];
    const labels = distinct(all.map(point => point.label));
    const domain = labels.slice(0, Math.floor(MOST_BARS / Math.max(series.length / 2, 1)));
    const points = all.filter(point => domain.includes(point.label) && Number.isFinite(point.value));
    const options = (width: number): Plot.PlotOptions => {
        const letters = Math.min(Math.max(...domain.map(label => label.length), 1), Math.floor(width / 3 / LETTER));
        const names = {domain, label: null, tickSize: 0, tickFormat: (label: string) => clipped(label, letters)};
        const place = isGrouped ? {fy: "label", y: "series"} : {y: "label"};
        return {
            height: 30 + domain.length * Math.max(24, 13 * series.length + 8),
            marginLeft: letters * LETTER + 14,
            marginRight: 50,
            marginTop: 0,
            marginBottom: 24,
            x: {label: null, grid: true, tickFormat: short, ticks: width / 110},
            ...(isGrouped
                ? {fy: {...names, axis: "left"}, y: {domain: series, axis: null}}
                : {y: {...names, padding: 0.22}}),
            color: {domain: isGrouped ? series : [""], range: COLORS},
            marks: [
                Plot.barX(points, {
                    ...place,
                    x: "value",
                    fill: "series",
                    rx: 2,
                    title: tipOf,
                    render: drilling(points, subject.onDrill),
                }),
                Plot.text(points, {
                    ...place,
                    x: (point: Point) => Math.max(point.value, 0),
                    text: (point: Point) => short(point.value),
                    textAnchor: "start",
                    dx: 5,
                }),
            ],
        };
    };
    return {
        series,
        options,
        cut: labels.length > domain.length ? `The first ${domain.length} of ${rounded(labels.length)}.` : undefined,
    };
}

function along(subject: Subject, kind: ChartKind): Drawing {
    const [first = 0, ...others] = subject.keys;
    const all = pointsOf(subject, [first], others);
    const placed = all.filter(point => Number.isFinite(Number(point.x)));
    const ranked = largestSeries(placed);
    const series = ranked.slice(0, COLORS.length).sort(); // so that each has one colour in all charts
    const wanted = placed.filter(point => series.includes(point.series));
    const points = wanted
        .slice(0, kind === "columns" ? MOST_COLUMNS : MOST_POINTS)
        .sort((a, b) => Number(a.x) - Number(b.x));
    const labels = distinct(points.map(point => point.label));
    const cut = [
        ranked.length > series.length && `The ${series.length} largest of ${rounded(ranked.length)} series.`,
        wanted.length > points.length && `The first ${rounded(points.length)} of ${count(wanted.length, "row")}.`,
        all.length > placed.length &&
            `Without ${count(all.length - placed.length, "row")} with no ${subject.columns[first]?.name}.`,
    ]
        .filter(Boolean)
        .join(" ");
    const render = drilling(points, subject.onDrill);
    const options = (width: number): Plot.PlotOptions => {
        const common = {
            height: subject.height,
            marginLeft: 52,
            marginTop: 12,
            marginBottom: 36,
            color: {domain: series, range: COLORS},
            y: {
                label: null,
                grid: true,
                tickFormat: short,
                zero: kind !== "dots",
                nice: true,
                ticks: subject.height / 55,
                tickSize: 0,
            },
        };
        const step = Math.ceil((labels.length * ((labels[0]?.length ?? 0) + 3) * LETTER) / width);
        if (kind === "columns")
            return {
                ...common,
                fx: {
                    domain: labels,
                    label: null,
                    axis: "bottom",
                    ticks: labels.filter((_, i) => i % step === 0),
                    padding: 0.2,
                },
                x: {domain: series, axis: null, padding: 0.05},
                marks: [
                    Plot.barY(points, {
                        fx: "label",
                        x: "series",
                        y: "value",
                        fill: "series",
                        rx: 2,
                        title: tipOf,
                        render,
                    }),
                ],
            };
        const isDated = points[0]?.x instanceof Date;
        return {
            ...common,
            x: {
                label: null,
                ticks: width / 110,
                ...(isDated ? {type: "utc"} : {tickFormat: (value: number) => String(value)}),
            },
            marks: [
                kind === "line" ? Plot.line(points, {x: "x", y: "value", stroke: "series", strokeWidth: 1.8}) : null,
                kind === "dots" || labels.length <= 60
                    ? Plot.dot(points, {
                          x: "x",
                          y: "value",
                          fill: "series",
                          r: 3,
                          fillOpacity: kind === "dots" ? 0.6 : 1,
                          render,
                      })
                    : null,
                Plot.tip(points, Plot.pointer({x: "x", y: "value", title: tipOf, maxRadius: 80})),
            ],
        };
    };
    return {series: others.length ? series : [], cut, options};
}

function histogram(subject: Subject): Drawing {
    const values = pointsOf(subject, [], []).map(point => point.value);
    return {
        series: [],
        options: () => ({
            height: subject.height,
            marginLeft: 52,
            marginTop: 24,
            x: {label: null, tickFormat: short},
            y: {label: "rows", grid: true, tickFormat: short},
            marks: [Plot.rectY(values, {...Plot.binX({y: "count"}), fill: COLORS[0], tip: true})],
        }),
    };
}

export function draw(kind: ChartKind, subject: Subject): Drawing {
    if (kind === "histogram") return histogram(subject);
    return kind === "bars" ? bars(subject) : along(subject, kind);
}
