// One model's segments and jobs, with the verbs of its ctl.
import type {VNode} from "preact";
import {useState} from "preact/hooks";
import {command, status} from "../api/files";
import {useProject} from "../project";
import {Card, Listing, toggled} from "../ui/controls";
import {Dialog} from "../ui/Dialog";
import {ago, bytes, count, duration, sum} from "../ui/format";
import {useAction, useLoaded, usePolling} from "../ui/loading";
import {Badge, ProblemNote, Shown} from "../ui/states";
import {periodOf, Timeline, type Segments} from "./Timeline";

type Job = Record<"job" | "command" | "state" | "percent" | "queued_at" | "steps_ms" | "error", string>;

const FEW_JOBS = 6;
const isLive = ({state}: Job): boolean => state === "running" || state === "queued";

export function Builds({model}: {model: string}): VNode {
    const folder = `${useProject().name}/${model}`;
    const [chosen, setChosen] = useState<string[]>([]);
    const [isDropping, setDropping] = useState(false);
    const [showsAll, setShowsAll] = useState(false);
    const loaded = useLoaded(
        async signal => {
            const [jobs, segments] = await Promise.all([
                status<keyof Job>(`${folder}/status/jobs.csv`, signal),
                status<keyof Segments[number]>(`${folder}/status/segments.csv`, signal),
            ]);
            return {segments, jobs: jobs.sort((a, b) => Number(b.job) - Number(a.job))};
        },
        [folder],
    );
    usePolling(loaded, loaded.value?.jobs.some(isLive) ? 400 : 2000);
    const give = useAction(async (line: string) => {
        setDropping(false);
        await command(folder, line);
        setChosen([]);
        loaded.reload();
    });
    const onChosen = (verb: string): void => give.run([verb, ...chosen.map(segment => `segment=${segment}`)].join(" "));
    const periods = chosen.flatMap(segment => periodOf(segment).split("..")).sort();
    const scope = chosen.length ? count(chosen.length, "segment") : "all segments";
    const tools = (
        <span class="row">
            <small>For {scope}:</small>
            <button onClick={() => onChosen("build")}>Build</button>
            <button onClick={() => onChosen("rebuild")}>Rebuild</button>
            <button
                onClick={() => give.run(`merge ${periods[0]} ${periods.at(-1)}`)}
                disabled={chosen.length < 2}
                title="Choose the first and the last"
            >
                Merge
            </button>
            <button onClick={() => setDropping(true)}>Drop…</button>
        </span>
    );
    const jobCells = (job: Job): (VNode | string | false)[] => [
        job.job,
        <code>{job.command}</code>,
        <>
            <Badge state={job.state} />{" "}
            {job.state === "running" && (
                <progress max={100} value={Number(job.percent)} aria-label={`Job ${job.job}`} />
            )}{" "}
            {job.error}
        </>,
        ago(job.queued_at),
        job.steps_ms && duration(sum(job.steps_ms.match(/\d+/g) ?? [])),
        isLive(job) && (
            <button class="quiet" onClick={() => give.run(`cancel ${job.job}`)}>
                Cancel
            </button>
        ),
    ];
    return (
        <Shown loaded={loaded}>
            {({segments, jobs}) => (
                <>
                    <Card title="Segments" tools={tools}>
                        <ProblemNote problem={give.problem} />
                        <Timeline
                            segments={segments}
                            chosen={chosen}
                            onChoose={segment => setChosen(toggled(chosen, segment))}
                        />
                        <small>
                            {count(sum(segments.map(row => row.source_rows)), "source row")}; their indexes take{" "}
                            {bytes(sum(segments.map(row => row.bytes)))}.
                        </small>
                    </Card>
                    <Card
                        title="Jobs"
                        tools={
                            jobs.length > FEW_JOBS && (
                                <button class="quiet" onClick={() => setShowsAll(!showsAll)}>
                                    {showsAll ? "Show fewer" : `Show all ${jobs.length}`}
                                </button>
                            )
                        }
                    >
                        <Listing
                            headings={["Job", "Command", "State", "Queued", "#Took", ""]}
                            ifEmpty="No job has run yet."
                            rows={jobs.filter((job, i) => showsAll || i < FEW_JOBS || isLive(job)).map(jobCells)}
                        />
                    </Card>
                    {isDropping && (
                        <Dialog
                            title={`Drop ${scope}?`}
                            verb="Drop"
                            action={() => onChosen("drop")}
                            onClose={() => setDropping(false)}
                        >
                            Queries then read those rows from the source, until the segments are chosen and built again.
                        </Dialog>
                    )}
                </>
            )}
        </Shown>
    );
}
