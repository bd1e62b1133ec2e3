import type {VNode} from "preact";
import {list, status, type Status} from "../api/files";
import {modelsOf, useProject} from "../project";
import {go, link} from "../route";
import {Card, Listing, Select} from "../ui/controls";
import {ago, bytes, rounded, sum} from "../ui/format";
import {useLoaded, usePolling} from "../ui/loading";
import {Shown} from "../ui/states";
import {Activity, type History} from "./Activity";
import {Builds} from "./Builds";
import {Queries} from "./Queries";

type Stream = Record<"table" | "lag_seconds" | "unbuilt_rows" | "set_aside" | "error", string>;
type Node = Record<"node" | "role" | "epoch" | "last_seen", string>;

interface Storage {
    model: string;
    indexes: number;
    unused: number;
    bytes: number;
    sourceBytes: number;
}

async function storageOf(project: string, model: string, signal: AbortSignal): Promise<Storage> {
    const [indexes, sources] = await Promise.all([
        status<"bytes" | "hits">(`${project}/${model}/status/indexes.csv`, signal),
        status<"bytes">(`${project}/${model}/status/sources.csv`, signal),
    ]);
    const size = (rows: {bytes: string}[]): number => sum(rows.map(row => row.bytes));
    return {
        model,
        indexes: indexes.length,
        unused: size(indexes.filter(({hits}) => hits === "0")),
        bytes: size(indexes),
        sourceBytes: size(sources),
    };
}

// A saved query of the same name takes a report's place.
async function reportIfThere<Key extends string>(
    project: string,
    file: string,
    signal: AbortSignal,
): Promise<Status<Key>> {
    const names = (await list(project, signal)).map(({name}) => name);
    return names.includes(file) && !names.includes(file.replace(/csv$/, "sql"))
        ? status(`${project}/${file}`, signal)
        : [];
}

export function Operate({keys}: {keys: URLSearchParams}): VNode {
    const {name, catalog} = useProject();
    const models = modelsOf(catalog.value).map(model => model.name);
    const model = keys.get("model") || models[0];
    const history = useLoaded(signal => status<keyof History[number]>(`${name}/history.csv`, signal), [name]);
    const storage = useLoaded(
        signal => Promise.all(modelsOf(catalog.value).map(each => storageOf(name, each.name, signal))),
        [name, catalog.value],
    );
    const streams = useLoaded(signal => reportIfThere<keyof Stream>(name, "streams.csv", signal), [name]);
    const nodes = useLoaded(signal => reportIfThere<keyof Node>(name, "nodes.csv", signal), [name]);
    usePolling(history, 10_000);
    usePolling(storage, 5000);
    usePolling(streams, 5000);
    usePolling(nodes, 5000);
    return (
        <main class="page stack operate">
            <Shown loaded={history}>
                {queries => (
                    <Activity
                        history={queries}
                        storedBytes={storage.value && sum(storage.value.map(each => each.bytes))}
                    />
                )}
            </Shown>
            {model && (
                <>
                    <h1 class="row">
                        Builds of{" "}
                        <Select
                            label="Model"
                            value={model}
                            options={[...new Set([...models, model])]}
                            onChoose={next => go(link(name, "operate", {model: next}))}
                        />
                    </h1>
                    <Builds key={model} model={model} />
                </>
            )}
            <Card title="Storage">
                <Shown loaded={storage}>
                    {all => (
                        <Listing
                            headings={["Model", "#Indexes", "#Size", "#Never hit", "#Its sources"]}
                            ifEmpty="The project has no model."
                            rows={all.map(each => [
                                <a href={link(name, "model", {model: each.model})}>{each.model}</a>,
                                each.indexes,
                                bytes(each.bytes),
                                bytes(each.unused),
                                bytes(each.sourceBytes),
                            ])}
                        />
                    )}
                </Shown>
            </Card>
            {!!streams.value?.length && (
                <Card title="Streams">
                    <Listing
                        headings={["Table", "#Behind by", "#Rows not built", "#Set aside", ""]}
                        ifEmpty=""
                        rows={streams.value.map(row => [
                            row.table,
                            row.lag_seconds && `${row.lag_seconds} s`,
                            rounded(Number(row.unbuilt_rows)),
                            row.set_aside,
                            row.error,
                        ])}
                    />
                </Card>
            )}
            {!!nodes.value?.length && (
                <Card title="Nodes">
                    <Listing
                        headings={["Node", "Role", "#Epoch", "Last seen"]}
                        ifEmpty=""
                        rows={nodes.value.map(row => [row.node, row.role, row.epoch, ago(row.last_seen)])}
                    />
                </Card>
            )}
            {history.value && <Queries history={history.value} />}
        </main>
    );
}
