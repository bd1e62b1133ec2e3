import type {VNode} from "preact";
import {useState} from "preact/hooks";
import {status} from "../api/files";
import type {PlannedIndex} from "../api/project";
import {useProject} from "../project";
import {Card, Listing} from "../ui/controls";
import {ago, bytes, rounded, sum} from "../ui/format";
import {useLoaded, usePolling} from "../ui/loading";
import {Badge, ProblemNote} from "../ui/states";
import {withEntry, type IndexesDef, type ModelDef} from "./definition";
import {DetailDialog, GroupDialog, IndexDialog} from "./IndexDialogs";

interface Props {
    name: string;
    isSaved: boolean;
    model: ModelDef;
    def: IndexesDef;
    planned: PlannedIndex[];
    onChange: (def: IndexesDef) => void;
}

type Built = Record<"index" | "state" | "columns" | "rows" | "bytes" | "hits" | "last_hit", string>;

export function Indexes({name, isSaved, model, def, planned, onChange}: Props): VNode {
    const project = useProject();
    const [edited, setEdited] = useState<{kind: "indexes" | "groups"; name?: string; isDetail?: boolean}>();
    const loaded = useLoaded(
        async signal => (isSaved ? status<keyof Built>(`${project.name}/${name}/status/indexes.csv`, signal) : []),
        [project.name, name, isSaved],
    );
    usePolling(loaded, 2000);
    const built = new Map(loaded.value?.map(row => [row.index, row]));
    const {indexes = {}, groups = {}} = def;
    const taken = [...Object.keys(indexes), ...Object.keys(groups)];
    const figures = (rows: Built[]): string[] =>
        rows.length
            ? [
                  rounded(sum(rows.map(row => row.rows))),
                  bytes(sum(rows.map(row => row.bytes))),
                  rounded(sum(rows.map(row => row.hits))),
                  ago(
                      rows
                          .map(row => row.last_hit)
                          .sort()
                          .at(-1) ?? "",
                  ),
              ]
            : ["", "", "", ""];
    const indexCells = (index: string, columns: string[]): (VNode | string)[] => {
        const row = built.get(index)?.columns === columns.join(" ") ? built.get(index) : undefined;
        return [
            columns.join(", ") || "the total",
            <Badge state={row?.state ?? "not saved"} />,
            ...figures(row ? [row] : []),
        ];
    };
    const tools = (kind: "indexes" | "groups", key: string, isDetail = false): VNode => (
        <span class="row tight">
            <button class="quiet" aria-label={`Edit ${key}`} onClick={() => setEdited({kind, name: key, isDetail})}>
                Edit
            </button>
            <button
                class="quiet"
                aria-label={`Remove ${key}`}
                onClick={() => onChange({...def, [kind]: withEntry<object>(def[kind], key, undefined)})}
            >
                ×
            </button>
        </span>
    );
    const dialog = edited && {
        model,
        taken,
        name: edited.name,
        onClose: () => setEdited(undefined),
        onDone: (key: string, own: object) => {
            onChange({...def, [edited.kind]: withEntry<object>(def[edited.kind], key, own)});
            setEdited(undefined);
        },
    };
    const grouped = planned.filter(({place}) => place.startsWith("groups."));
    const EditedIndex = edited?.isDetail ? DetailDialog : IndexDialog;
    const FIGURES = ["#Rows", "#Size", "#Hits", "Last hit"];
    return (
        <>
            <ProblemNote problem={loaded.problem} />
            <Card
                title="Indexes"
                tools={
                    <span class="row">
                        <button onClick={() => setEdited({kind: "indexes"})}>New index</button>
                        <button onClick={() => setEdited({kind: "indexes", isDetail: true})}>New detail index</button>
                    </span>
                }
            >
                <Listing
                    headings={["Name", "Columns", "State", ...FIGURES, ""]}
                    ifEmpty="None yet. Add one, or let Tune propose some."
                    rows={Object.entries(indexes).map(([key, index]) => [
                        <>
                            {key} {index.auto && <small title="Tune may change it">auto</small>}{" "}
                            {index.columns && <small>detail</small>}
                        </>,
                        ...indexCells(key, index.columns ?? index.dimensions ?? []),
                        tools("indexes", key, !!index.columns),
                    ])}
                />
            </Card>
            <Card
                title="Aggregation groups"
                tools={<button onClick={() => setEdited({kind: "groups"})}>New group</button>}
            >
                <Listing
                    headings={["Name", "Dimensions", "#Indexes", ...FIGURES, ""]}
                    ifEmpty="A group stands for an index on each useful combination of some dimensions."
                    rows={Object.entries(groups).map(([key, group]) => {
                        const own = grouped.filter(({place}) => place === `groups.${key}`);
                        return [
                            key,
                            group.include?.join(", "),
                            own.length || "",
                            ...figures(own.flatMap(index => built.get(index.name) ?? [])),
                            tools("groups", key),
                        ];
                    })}
                />
                {grouped.length > 0 && (
                    <details>
                        <summary>Their indexes</summary>
                        <Listing
                            headings={["Group", "Columns", "State", ...FIGURES]}
                            ifEmpty=""
                            rows={grouped.map(index => [
                                index.place.replace("groups.", ""),
                                ...indexCells(index.name, index.columns),
                            ])}
                        />
                    </details>
                )}
            </Card>
            {dialog && edited.kind === "indexes" && (
                <EditedIndex {...dialog} first={indexes[edited.name ?? ""] ?? {}} />
            )}
            {dialog && edited.kind === "groups" && <GroupDialog {...dialog} first={groups[edited.name ?? ""] ?? {}} />}
        </>
    );
}
