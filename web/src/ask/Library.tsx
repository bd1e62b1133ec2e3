// What there is to start from: saved queries, recent ones, and the tables.
import type {VNode} from "preact";
import {useState} from "preact/hooks";
import type {Table} from "../api/project";
import {spelled, tableKey} from "../api/sql";
import {useProject} from "../project";
import {link} from "../route";
import {gist} from "../ui/format";
import type {Loaded} from "../ui/loading";
import {Shown} from "../ui/states";
import {ownFolder} from "./saved";

const spelledTable = (table: Table): string => [table.schema ?? [], table.name].flat().map(spelled).join(".");

export function firstQuery(table: Table): string {
    const [dimension] = table.dimensions;
    if (!dimension) return `SELECT *\nFROM ${spelledTable(table)}\nLIMIT 100`;
    const measures = table.measures
        .slice(0, 1)
        .map(({name}) => `, MEASURE(${spelled(name)})`)
        .join("");
    return `SELECT ${spelled(dimension)}, count(*) AS rows${measures}\nFROM ${spelledTable(table)}\nGROUP BY 1\nORDER BY 1`;
}

function TableEntry({table, wanted}: {table: Table; wanted: string}): VNode | null {
    const project = useProject();
    const [isOpen, setOpen] = useState(false);
    const isNamed = tableKey(table).toLowerCase().includes(wanted);
    const columns = table.columns.filter(({name}) => isNamed || name.toLowerCase().includes(wanted));
    if (!columns.length) return null;
    return (
        <details open={!isNamed || undefined} onToggle={event => setOpen(event.currentTarget.open)}>
            <summary class="item" title={table.description ?? undefined}>
                <span>{tableKey(table)}</span>
                {table.kind === "view" && <small>view</small>}
            </summary>
            {(isOpen || !isNamed) && (
                <div class="nested">
                    {columns.map(({name, type, description}) => (
                        <div key={name} class="item" title={description ?? type}>
                            <span>{name}</span>
                            <small>{type.toLowerCase()}</small>
                        </div>
                    ))}
                    <a class="item action" href={link(project.name, "ask", {sql: firstQuery(table)})}>
                        Query it
                    </a>
                </div>
            )}
        </details>
    );
}

export function Library({
    saved,
    open,
    recent,
}: {
    saved: Loaded<string[]>;
    open: string | null;
    recent: string[];
}): VNode {
    const project = useProject();
    const [typed, setTyped] = useState("");
    const wanted = typed.toLowerCase();
    const fitting = (texts: string[]): string[] => texts.filter(text => text.toLowerCase().includes(wanted));
    const folderOf = (path: string): string => path.replace(/\/?[^/]*$/, "").replace(ownFolder(project.user), "mine");
    return (
        <>
            <input
                type="search"
                aria-label="Find"
                placeholder="Find a query, table or column"
                value={typed}
                onInput={event => setTyped(event.currentTarget.value)}
            />
            <h2>
                Saved <a href={link(project.name, "ask", {sql: ""})}>New query</a>
            </h2>
            <Shown loaded={saved}>
                {paths =>
                    paths.length ? (
                        fitting(paths).map(file => (
                            <a
                                key={file}
                                class="item"
                                title={file}
                                href={link(project.name, "ask", {file})}
                                aria-current={file === open}
                            >
                                <span>{file.replace(/^.*\/|\.sql$/gs, "")}</span>
                                <small>{folderOf(file)}</small>
                            </a>
                        ))
                    ) : (
                        <small class="item">Nothing is saved yet.</small>
                    )
                }
            </Shown>
            <h2>Tables</h2>
            <Shown loaded={project.catalog}>
                {tables =>
                    tables.length ? (
                        tables.map(table => <TableEntry key={tableKey(table)} table={table} wanted={wanted} />)
                    ) : (
                        <small class="item">No table is open to you.</small>
                    )
                }
            </Shown>
            {recent.length > 0 && <h2>Recent</h2>}
            {fitting(recent).map(sql => (
                <a key={sql} class="item" title={sql} href={link(project.name, "ask", {sql})}>
                    <code>{gist(sql)}</code>
                </a>
            ))}
        </>
    );
}
