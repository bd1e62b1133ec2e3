// The misses that cost most, and the latest queries.
import type {VNode} from "preact";
import {useState} from "preact/hooks";
import {status} from "../api/files";
import type {Query} from "../api/project";
import {ProposalDialog} from "../model/Proposal";
import {useProject} from "../project";
import {Flame} from "../results/Flame";
import {link} from "../route";
import {Card, Listing} from "../ui/controls";
import {Dialog} from "../ui/Dialog";
import {ago, duration, gist} from "../ui/format";
import {useLoaded} from "../ui/loading";
import {Badge, Shown} from "../ui/states";
import type {History} from "./Activity";

const MOST_SHOWN = 12;

export function Queries({history}: {history: History}): VNode {
    const {name} = useProject();
    const [profiled, setProfiled] = useState<Query>();
    const [tuned, setTuned] = useState<Partial<Query>>();
    const misses = useLoaded(
        signal => status<"total_ms" | "runs" | "reason" | "sql">(`${name}/misses.csv`, signal),
        [name],
    );
    const sqlLink = (sql: string): VNode => (
        <a class="sql" href={link(name, "ask", {sql})} title={sql}>
            {gist(sql)}
        </a>
    );
    return (
        <>
            <Card title="Costliest misses" tools={<button onClick={() => setTuned({})}>Tune…</button>}>
                <Shown loaded={misses}>
                    {all => (
                        <Listing
                            headings={["#Time in all", "#Runs", "Query", ""]}
                            ifEmpty="No saved or past query misses the indexes."
                            rows={all.slice(0, MOST_SHOWN).map(({total_ms, runs, sql, reason}) => [
                                duration(Number(total_ms)),
                                runs,
                                <>
                                    {sqlLink(sql)}
                                    <small>{reason}</small>
                                </>,
                                <button class="quiet" onClick={() => setTuned({sql})}>
                                    Make it hit
                                </button>,
                            ])}
                        />
                    )}
                </Shown>
            </Card>
            <Card title="Latest queries">
                <Listing
                    headings={["When", "Who", "Query", "Route", "#Time", ""]}
                    ifEmpty="Nothing has been asked yet."
                    rows={history
                        .toReversed()
                        .sort((a, b) => b.time.localeCompare(a.time))
                        .slice(0, MOST_SHOWN)
                        .map(({time, user, sql, route, total_ms, error}) => [
                            ago(time),
                            user,
                            <>
                                {sqlLink(sql)}
                                <small>{error}</small>
                            </>,
                            <Badge state={error ? "error" : route} />,
                            duration(Number(total_ms)),
                            !error && (
                                <button
                                    class="quiet"
                                    title="Run it again, and show where its time goes"
                                    onClick={() => setProfiled({sql})}
                                >
                                    Profile
                                </button>
                            ),
                        ])}
                />
            </Card>
            {profiled && (
                <Dialog title="Profile of a new run" isWide onClose={() => setProfiled(undefined)}>
                    <Flame query={profiled} />
                </Dialog>
            )}
            {tuned && <ProposalDialog sql={tuned.sql} onAccepted={misses.reload} onClose={() => setTuned(undefined)} />}
        </>
    );
}
