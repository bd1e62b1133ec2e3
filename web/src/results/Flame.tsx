// A query's steps and operators, each as wide as its share of the time. NAME.flame.svg in the mount shows the same.
import type {VNode} from "preact";
import {useState} from "preact/hooks";
import {ask, type Operator, type Plan, type Query} from "../api/project";
import {useProject} from "../project";
import {count, duration, sum} from "../ui/format";
import {useLoaded} from "../ui/loading";
import {Shown} from "../ui/states";

interface Frame {
    name: string;
    ms: number; // with its children
    rows?: number | null;
    children: Frame[];
}

// It takes them from the front of the list.
function takeOperators(list: Operator[], depth: number): Frame[] {
    const frames = [];
    for (let next; (next = list[0]) && next.depth >= depth;) {
        list.shift();
        const children = takeOperators(list, next.depth + 1);
        frames.push({name: next.name, rows: next.rows, ms: next.ms + sum(children.map(child => child.ms)), children});
    }
    return frames;
}

function framesOf({timings_ms: {total = 0, ...steps}, operators}: Plan): Frame {
    const children = Object.entries(steps).map(([name, ms]) => ({
        name,
        ms,
        children: name === "execute" ? takeOperators([...operators], 0) : [],
    }));
    return {name: "query", ms: total, children};
}

function Bars({
    frame,
    share,
    depth,
    onZoom,
}: {
    frame: Frame;
    share: number;
    depth: number;
    onZoom: (frame: Frame) => void;
}): VNode {
    const whole = Math.max(frame.ms, sum(frame.children.map(child => child.ms))); // threads add up to more than the step
    const text = `${frame.name} · ${duration(frame.ms)}${typeof frame.rows === "number" ? ` · ${count(frame.rows, "row")}` : ""}`;
    return (
        <div style={{width: `${100 * share}%`}}>
            <button class={`depth-${depth < 2 ? depth : 2 + (depth % 2)}`} title={text} onClick={() => onZoom(frame)}>
                {text}
            </button>
            <div class="inputs">
                {frame.children
                    .filter(child => child.ms)
                    .map((child, i) => (
                        <Bars key={i} frame={child} share={child.ms / whole} depth={depth + 1} onZoom={onZoom} />
                    ))}
            </div>
        </div>
    );
}

function Graph({plan}: {plan: Plan}): VNode {
    const [zoomed, setZoomed] = useState<Frame>();
    const {segments, scanned = [], rejected = []} = plan;
    return (
        <>
            <div class="flame" role="group" aria-label="Flame graph">
                <Bars
                    frame={zoomed ?? framesOf(plan)}
                    share={1}
                    depth={zoomed ? 1 : 0}
                    onZoom={frame => setZoomed(frame === zoomed || frame.name === "query" ? undefined : frame)}
                />
            </div>
            <small>
                {zoomed
                    ? "Choose the top bar to see all again."
                    : "Choose a bar to widen it. An operator's time is that of all its threads, with its inputs."}
            </small>
            <dl class="facts">
                <dt>Engine</dt>
                <dd>{plan.engine}</dd>
                {!!plan.indexes?.length && segments && (
                    <>
                        <dt>Segments</dt>
                        <dd>
                            {segments.read} read, {segments.pruned} pruned, {segments.from_source} from the source
                        </dd>
                    </>
                )}
                {scanned.length > 0 && (
                    <>
                        <dt>Sources read</dt>
                        <dd>
                            {scanned
                                .map(({table, rows}) => (rows === null ? table : `${table} (${count(rows, "row")})`))
                                .join(", ")}
                        </dd>
                    </>
                )}
                {rejected.length > 0 && (
                    <>
                        <dt>Other indexes</dt>
                        <dd>
                            {rejected.slice(0, 20).map(({index, reason}) => (
                                <div key={index}>
                                    <code>{index}</code> {reason}
                                </div>
                            ))}
                        </dd>
                    </>
                )}
            </dl>
            {plan.sql && (
                <details>
                    <summary>The SQL that ran</summary>
                    <pre class="account">{plan.sql.slice(0, 20000)}</pre>
                </details>
            )}
        </>
    );
}

// An answer from the cache has no operators, so that query is run again.
export function Flame({query, plan}: {query: Query; plan?: Plan}): VNode {
    const {name} = useProject();
    const run = useLoaded(
        async signal => (plan && !plan.cached ? plan : (await ask(name, {...query, cache: false}, signal)).plan),
        [name, query, plan],
    );
    return (
        <div class="profile stack">
            <Shown loaded={run}>{ran => <Graph plan={ran} />}</Shown>
        </div>
    );
}
