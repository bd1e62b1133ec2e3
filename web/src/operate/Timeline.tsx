// A model's segments, each where its period lies.
import type {VNode} from "preact";
import type {Status} from "../api/files";
import {bytes, count} from "../ui/format";
import {toneOf} from "../ui/states";

export type Segments = Status<"segment" | "state" | "source_rows" | "bytes" | "built_at">;

const MOST_LANES = 12;

export const periodOf = (segment: string): string => segment.replace(/\/.*/s, "");

// From 2024, 2024-03, 2024-03-05, or two of these with .. between. NaN for a segment without a period.
function spanOf(segment: string): [number, number] {
    const [first = "", last = first] = periodOf(segment).split("..");
    const start = (period: string, later: number): number => {
        const parts = /^\d{4}(-\d\d){0,2}$/.test(period) ? period.split("-").map(Number) : [NaN];
        const [year = NaN, month = 1, day = 1] = parts.with(-1, (parts.at(-1) ?? 0) + later);
        return Date.UTC(year, month - 1, day);
    };
    return [start(first, 0), start(last, 1)];
}

export function Timeline({
    segments,
    chosen,
    onChoose,
}: {
    segments: Segments;
    chosen: string[];
    onChoose: (segment: string) => void;
}): VNode {
    const dated = segments
        .map(row => ({row, span: spanOf(row.segment)}))
        .filter(({span}) => !span.some(isNaN))
        .sort((a, b) => a.span[0] - b.span[0]);
    const others = segments.filter(row => spanOf(row.segment).some(isNaN));
    const start = dated[0]?.span[0] ?? 0;
    const end = dated.reduce((latest, {span}) => Math.max(latest, span[1]), start + 1);
    const laneOf = (segment: string): string => segment.slice(periodOf(segment).length + 1);
    const lanes = [...new Set(dated.map(({row}) => laneOf(row.segment)))].sort();
    const mostRows = dated.reduce((most, {row}) => Math.max(most, Number(row.source_rows)), 1);
    const percent = (ms: number): string => `${(100 * ms) / (end - start)}%`;
    const block = (row: Segments[number], style?: Record<string, string>): VNode => (
        <button
            key={row.segment}
            class={`segment ${toneOf(row.state)}`}
            style={style}
            disabled={!row.segment}
            aria-pressed={chosen.includes(row.segment)}
            aria-label={`${row.segment}: ${row.state}`}
            title={`${row.segment}: ${row.state}, ${count(Number(row.source_rows), "row")}, ${bytes(Number(row.bytes))}`}
            onClick={() => onChoose(row.segment)}
        >
            {!style && (row.segment || row.state)}
        </button>
    );
    const states = [...new Set(segments.map(({state}) => state))];
    if (!segments.length) return <p class="muted">There is no segment until the model is first built.</p>;
    return (
        <div class="timeline">
            <div class={lanes.length > MOST_LANES ? "lanes many" : "lanes"}>
                {lanes.map(lane => (
                    <div key={lane} class={lane ? "lane named" : "lane"}>
                        {lane && <small>{lane}</small>}
                        {dated
                            .filter(({row}) => laneOf(row.segment) === lane)
                            .map(({row, span}) =>
                                block(row, {
                                    left: percent(span[0] - start),
                                    width: percent(span[1] - span[0]),
                                    height: `${30 + (70 * Number(row.source_rows)) / mostRows}%`,
                                }),
                            )}
                    </div>
                ))}
            </div>
            {dated.length > 0 && (
                <div class="ends">
                    {[start, (start + end) / 2, end - 1].map(time => (
                        <small key={time}>{new Date(time).toISOString().slice(0, 10)}</small>
                    ))}
                </div>
            )}
            <div class="legend">
                {others.map(row => block(row))}
                {states.map(state => (
                    <span key={state}>
                        <i class={`segment ${toneOf(state)}`} />
                        {segments.filter(row => row.state === state).length} {state}
                    </span>
                ))}
            </div>
        </div>
    );
}
