// The history, as figures and over time.
import * as Plot from "@observablehq/plot";
import type {VNode} from "preact";
import {useCallback} from "preact/hooks";
import type {Status} from "../api/files";
import {COLORS, Figure, Legend} from "../results/Figure";
import {Card} from "../ui/controls";
import {bytes, duration, rounded, wallTime} from "../ui/format";

export type History = Status<"time" | "user" | "sql" | "route" | "total_ms" | "error" | "door">;

const PERIODS = [1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 86400, 7 * 86400].map(seconds => seconds * 1000);
const MOST_PERIODS = 60;

const answered = (history: History): History => history.filter(query => !query.error);
const hitRate = (queries: History): number =>
    queries.filter(({route}) => route === "index" || route === "mixed").length / queries.length;

function quantile(queries: History, share: number): number {
    return (
        queries.map(query => Number(query.total_ms)).sort((a, b) => a - b)[Math.ceil(share * queries.length) - 1] ?? NaN
    );
}

function byPeriod(history: History): {at: Date; queries: History}[] {
    const times = history.map(query => wallTime(query.time).getTime());
    const span = Math.max(...times) - Math.min(...times);
    const period = PERIODS.find(each => span / each <= MOST_PERIODS) ?? span / MOST_PERIODS;
    const groups = new Map<number, History>();
    for (const [i, query] of history.entries()) {
        const start = Math.floor((times[i] ?? 0) / period) * period;
        if (!groups.has(start)) groups.set(start, []);
        groups.get(start)?.push(query);
    }
    return [...groups].sort(([a], [b]) => a - b).map(([start, queries]) => ({at: new Date(start), queries}));
}

const MEASURES: Record<string, Record<string, (queries: History) => number>> = {
    "Hit rate": {"answered by an index": hitRate},
    Latency: {median: queries => quantile(queries, 0.5), "95th percentile": queries => quantile(queries, 0.95)},
};

function OverTime({title, history}: {title: string; history: History}): VNode {
    const options = useCallback(
        (width: number): Plot.PlotOptions => {
            const measures = Object.entries(MEASURES[title] ?? {});
            const points = byPeriod(answered(history)).flatMap(({at, queries}) =>
                measures.map(([name, measure]) => ({at, name, value: measure(queries)})),
            );
            const format = title === "Latency" ? duration : (share: number) => `${Math.round(100 * share)}%`;
            const scale = title === "Latency" ? {zero: true, nice: true} : {domain: [0, 1]};
            return {
                height: 190,
                marginLeft: 56,
                marginTop: 12,
                marginBottom: 36,
                x: {type: "time", label: null, ticks: width / 120},
                y: {...scale, label: null, grid: true, ticks: 4, tickSize: 0, tickFormat: format},
                color: {domain: measures.map(([name]) => name), range: COLORS},
                marks: [
                    Plot.line(points, {x: "at", y: "value", stroke: "name", strokeWidth: 1.8}),
                    Plot.dot(points, {
                        x: "at",
                        y: "value",
                        fill: "name",
                        r: 2.5,
                        tip: true,
                        title: ({at, value}: (typeof points)[number]) => `${at.toLocaleString()}\n${format(value)}`,
                    }),
                ],
            };
        },
        [title, history],
    );
    return (
        <Card title={title} tools={<Legend names={Object.keys(MEASURES[title] ?? {})} />}>
            {answered(history).length ? (
                <Figure label={`${title} over time`} options={options} />
            ) : (
                <p class="muted">Nothing has been asked yet.</p>
            )}
        </Card>
    );
}

export function Activity({history, storedBytes}: {history: History; storedBytes?: number}): VNode {
    const good = answered(history);
    const figures = {
        "Recent queries": rounded(history.length),
        "Hit rate": good.length ? `${Math.round(100 * hitRate(good))}%` : "–",
        "Median time": good.length ? duration(quantile(good, 0.5)) : "–",
        Failed: rounded(history.length - good.length),
        "Indexes take": storedBytes === undefined ? "–" : bytes(storedBytes),
    };
    return (
        <>
            <dl class="figures">
                {Object.entries(figures).map(([name, value]) => (
                    <div key={name}>
                        <dt>{name}</dt>
                        <dd>{value}</dd>
                    </div>
                ))}
            </dl>
            <div class="cards">
                {Object.keys(MEASURES).map(title => (
                    <OverTime key={title} title={title} history={history} />
                ))}
            </div>
        </>
    );
}
