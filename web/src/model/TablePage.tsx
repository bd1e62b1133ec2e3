import type {VNode} from "preact";
import {status} from "../api/files";
import {ask} from "../api/project";
import {sqlName, tableKey, tableSql} from "../api/sql";
import {useProject} from "../project";
import {Grid} from "../results/Grid";
import {link} from "../route";
import {Card, Listing} from "../ui/controls";
import {bytes, count, sum} from "../ui/format";
import {useLoaded} from "../ui/loading";
import {Badge, Shown} from "../ui/states";

export function TablePage({name}: {name: string}): VNode {
    const project = useProject();
    const table = project.catalog.value?.find(each => tableKey(each) === name);
    const sql = `SELECT *\nFROM ${table ? tableSql(table) : name.split(".").map(sqlName).join(".")}\nLIMIT 100`;
    // The hint keeps it out of the misses, and out of what tune studies.
    const sample = useLoaded(signal => ask(project.name, {sql: `/*+ no_index */ ${sql}`}, signal), [project.name, sql]);
    const files = useLoaded(
        async signal => {
            const all = await status<"table" | "path" | "state" | "why" | "bytes">(`${project.name}/files.csv`, signal);
            return all.filter(file => file.table === name).sort((a, b) => a.state.localeCompare(b.state));
        },
        [project.name, name],
    );
    const taken = files.value?.filter(({state}) => state === "read") ?? [];
    return (
        <>
            <div class="bar">
                <h1>{name}</h1>
                <span class="grow muted">{table?.description}</span>
                <a class="button" href={link(project.name, "ask", {sql})}>
                    Query it
                </a>
            </div>
            <div class="page stack">
                <Card title="Sample">
                    <Shown loaded={sample}>
                        {({plan, rows}) =>
                            rows.length ? (
                                <div class="sample">
                                    <Grid columns={plan.columns} rows={rows} />
                                </div>
                            ) : (
                                <p class="muted">The table has no rows.</p>
                            )
                        }
                    </Shown>
                </Card>
                <div class="cards">
                    <Card title="Columns">
                        <Listing
                            headings={["Name", "Type", ""]}
                            ifEmpty="Its columns are not known."
                            rows={
                                table?.columns.map(column => [
                                    column.name,
                                    <code>{column.type}</code>,
                                    column.description,
                                ]) ?? []
                            }
                        />
                    </Card>
                    <Card
                        title="Files"
                        tools={
                            files.value && (
                                <small>
                                    {count(taken.length, "file")} read ({bytes(sum(taken.map(file => file.bytes)))}),{" "}
                                    {files.value.length - taken.length} left out
                                </small>
                            )
                        }
                    >
                        <Shown loaded={files}>
                            {all => (
                                <Listing
                                    headings={["Path", "State", "#Size"]}
                                    ifEmpty="It has no files."
                                    rows={all.map(file => [
                                        file.path,
                                        <>
                                            <Badge state={file.state} /> {file.why}
                                        </>,
                                        file.bytes && bytes(Number(file.bytes)),
                                    ])}
                                />
                            )}
                        </Shown>
                    </Card>
                </div>
            </div>
        </>
    );
}
