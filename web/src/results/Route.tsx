// How an answer came about, and what would make it quicker.
import type {VNode} from "preact";
import {useState} from "preact/hooks";
import {resultFile, type Answer, type Plan, type Query} from "../api/project";
import {modelsOf, useProject} from "../project";
import {link} from "../route";
import {count, duration} from "../ui/format";
import {useAction, useLoaded} from "../ui/loading";
import {Menu} from "../ui/Menu";
import {Dialog} from "../ui/Dialog";
import {Badge, ProblemNote} from "../ui/states";

const ROUTES = {index: "Index", mixed: "Index and source", source: "Source"};
const FORMATS = {csv: "CSV", xlsx: "Excel", parquet: "Parquet", json: "JSON"};

export function RouteLine({answer: {plan, rows}}: {answer: Answer}): VNode {
    const isCut = plan.truncated || plan.rows > rows.length;
    return (
        <span class="route" role="status">
            {plan.route && <Badge state={plan.route}>{ROUTES[plan.route]}</Badge>}
            {!!plan.indexes?.length && <code title={plan.indexes.join(", ")}>{plan.indexes.join(", ")}</code>}
            <span>
                {duration(plan.timings_ms.total ?? 0)}
                {plan.cached && ", cached"}
            </span>
            <span>
                {isCut && "the first "}
                {count(rows.length, "row")}
            </span>
            {plan.as_of && <span>as of {plan.as_of} UTC</span>}
        </span>
    );
}

function LazyProposal({sql, onClose}: {sql: string; onClose: () => void}): VNode | null {
    const {value, problem} = useLoaded(() => import("../model/Proposal"), []);
    return value ? <value.ProposalDialog sql={sql} onClose={onClose} /> : <ProblemNote problem={problem} />;
}

export function MissNote({plan, query}: {plan: Plan; query: Query}): VNode | null {
    const project = useProject();
    const [isProposing, setProposing] = useState(false);
    if (plan.route !== "source" || !plan.scanned?.length) return null;
    const nearest = plan.rejected?.find(({code}) => code === "unbuilt") ?? plan.rejected?.[0];
    const isUnbuilt = nearest?.code === "unbuilt";
    const isTunable = !["unbuilt", "hint", "rows", "disabled"].includes(nearest?.code ?? "");
    const hasNoModel = !modelsOf(project.catalog.value).length;
    return (
        <div class={`note ${isTunable || isUnbuilt ? "fair" : "plain"}`} role="note">
            <p>
                No index answered.{" "}
                {nearest ? (
                    <>
                        Nearest is <code>{nearest.index}</code>: {isUnbuilt ? "it is not built yet." : nearest.reason}
                    </>
                ) : hasNoModel ? (
                    "The project has no model."
                ) : (
                    "None is on these tables."
                )}
            </p>
            {project.isAdmin && isUnbuilt && (
                <a class="button" href={link(project.name, "operate", {model: nearest.index.replace(/\/.*/s, "")})}>
                    See its build
                </a>
            )}
            {project.isAdmin && isTunable && <button onClick={() => setProposing(true)}>Make it hit</button>}
            {isProposing && <LazyProposal sql={query.sql} onClose={() => setProposing(false)} />}
        </div>
    );
}

// A download has all the rows, however many the page shows.
export function Download({query, name}: {query: Query; name: string}): VNode {
    const project = useProject();
    const [isTold, setTold] = useState(false);
    const download = useAction(async (format: string) => {
        setTold(false);
        const href = URL.createObjectURL(await resultFile(project.name, query, format));
        Object.assign(document.createElement("a"), {href, download: `${name}.${format}`}).click();
        setTimeout(() => URL.revokeObjectURL(href), 60_000);
    });
    return (
        <>
            <Menu label={download.isBusy ? "Downloading…" : "Download"} look="quiet" disabled={download.isBusy}>
                {Object.entries(FORMATS).map(([format, title]) => (
                    <button key={format} onClick={() => download.run(format)}>
                        {title}
                    </button>
                ))}
            </Menu>
            {download.problem && !isTold && (
                <Dialog title="The download failed" onClose={() => setTold(true)}>
                    <ProblemNote problem={download.problem} />
                </Dialog>
            )}
        </>
    );
}
