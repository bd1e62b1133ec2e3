// A model's tables and joins. A join is drawn from one column's dot to another's: by dragging, or by choosing both.
import {graphlib, layout} from "@dagrejs/dagre";
import type {VNode} from "preact";
import {useRef, useState} from "preact/hooks";
import type {Column, Table} from "../api/project";
import {isNumber, tableKey} from "../api/sql";
import {Menu} from "../ui/Menu";
import {
    aliasOf,
    columnsIn,
    columnSql,
    dimensionName,
    findDimension,
    freeName,
    relationOf,
    relationsOf,
    withEntry,
    withLink,
    type ColumnUse,
    type ModelDef,
    type Relation,
} from "./definition";

// As in model.css.
const WIDTH = 250;
const HEAD = 34;
const ROW = 26;
const FEW_COLUMNS = 12;

interface Props {
    model: ModelDef;
    tables: Table[];
    onChange: (model: ModelDef) => void;
}

interface Point {
    x: number;
    y: number;
}

interface Box extends Point {
    relation: Relation;
    shown: Column[];
}

type Link = [ColumnUse, ColumnUse];

function linksOf(model: ModelDef, relations: Relation[]): Link[] {
    return (model.joins ?? []).flatMap(({on}, i) =>
        on.split(/\sAND\s/i).flatMap(equality => {
            const uses = columnsIn(equality, relations);
            const own = uses.find(({relation}) => relation === relations[i + 1]);
            const other = uses.find(({relation}) => relation !== relations[i + 1]);
            return own && other ? [[other, own] as Link] : [];
        }),
    );
}

function arrange(
    relations: Relation[],
    links: Link[],
    shownOf: (relation: Relation) => Column[],
): {boxes: Box[]; width: number; height: number} {
    const graph = new graphlib.Graph().setGraph({rankdir: "LR", ranksep: 80, nodesep: 20, marginx: 16, marginy: 16});
    const nodes = relations.map((relation, i) => {
        const shown = shownOf(relation);
        const node = {
            relation,
            shown,
            x: 0,
            y: 0,
            width: WIDTH,
            height: HEAD + ROW * (shown.length + Number(shown.length < relation.columns.length)) + 6,
        };
        graph.setNode(String(i), node);
        if (i)
            graph.setEdge(
                String(
                    Math.max(
                        relations.indexOf(links.find(([, own]) => own.relation === relation)?.[0].relation ?? relation),
                        0,
                    ) % i,
                ),
                String(i),
                {},
            );
        return node;
    });
    layout(graph, {disableOptimalOrderHeuristic: true});
    const {width = 0, height = 0} = graph.graph() as {width?: number; height?: number};
    return {width, height, boxes: nodes.map(node => ({...node, x: node.x - WIDTH / 2, y: node.y - node.height / 2}))};
}

function anchor(boxes: Box[], {relation, column}: ColumnUse, isRight: boolean): Point {
    const {x = 0, y = 0, shown = []} = boxes.find(box => box.relation.alias === relation.alias) ?? {};
    return {x: x + (isRight ? WIDTH : 0), y: y + HEAD + ROW * (shown.findIndex(({name}) => name === column) + 0.5)};
}

const curve = (a: Point, b: Point): string => `M${a.x},${a.y} C${a.x + 40},${a.y} ${b.x - 40},${b.y} ${b.x},${b.y}`;

function Picks({
    model,
    relations,
    use,
    type,
    onChange,
}: Omit<Props, "tables"> & {relations: Relation[]; use: ColumnUse; type: string}): VNode {
    const {relation, column} = use;
    const {dimensions = [], measures = {}} = model;
    const dimension = findDimension(model, relation, column);
    const sql = columnSql(relations, relation, column);
    const offered = {
        ...(isNumber(type) ? {sum: `sum(${sql})`, avg: `avg(${sql})`} : {}),
        min: `min(${sql})`,
        max: `max(${sql})`,
        distinct: `count(DISTINCT ${sql})`,
    };
    const nameOf = (expression: string): string | undefined =>
        Object.keys(measures).find(name => measures[name]?.toLowerCase() === expression.toLowerCase());
    const toggle = (word: string, expression: string): void => {
        const name = nameOf(expression);
        onChange({
            ...model,
            measures: name
                ? withEntry(measures, name, undefined)
                : withEntry(
                      measures,
                      freeName(`${word}_${column}`.replace(/[^\p{L}\d]+/gu, "_"), Object.keys(measures)),
                      expression,
                  ),
        });
    };
    const isMeasured = Object.values(measures).some(each =>
        columnsIn(each, relations).some(other => other.relation === relation && other.column === column),
    );
    return (
        <>
            <button
                class="pick"
                aria-pressed={!!dimension}
                aria-label={`${relation.alias}.${column} as a dimension`}
                title="Group and filter by it"
                onClick={() =>
                    onChange({
                        ...model,
                        dimensions: dimension
                            ? dimensions.filter(name => name !== dimension)
                            : [...dimensions, dimensionName(relations, relation, column)],
                    })
                }
            >
                D
            </button>
            <Menu label="Σ" name={`Measure ${relation.alias}.${column}`} look={`pick plain ${isMeasured ? "on" : ""}`}>
                {Object.entries(offered).map(([word, expression]) => (
                    <button key={word} aria-current={!!nameOf(expression)} onClick={() => toggle(word, expression)}>
                        {expression}
                    </button>
                ))}
            </Menu>
        </>
    );
}

export function Diagram({model, tables, onChange}: Props): VNode {
    const canvas = useRef<HTMLDivElement>(null);
    const [added, setAdded] = useState<{table: string; alias: string}>();
    const [unfolded, setUnfolded] = useState<string[]>([]);
    const [from, setFrom] = useState<ColumnUse>();
    const [pointer, setPointer] = useState<Point>();
    const joined = relationsOf(model, tables);
    const relations = added ? [...joined, relationOf(added, tables)] : joined;
    const links = linksOf(model, joined);
    const {boxes, width, height} = arrange(relations, links, relation =>
        relation.columns.filter(
            ({name}, i) =>
                i < FEW_COLUMNS ||
                unfolded.includes(relation.alias) ||
                findDimension(model, relation, name) ||
                links.flat().some(use => use.relation === relation && use.column === name),
        ),
    );

    const finish = (to: ColumnUse): boolean => {
        if (!from || from.relation.alias === to.relation.alias) return false;
        onChange(withLink(model, relations, [from, to]));
        if ([from, to].some(({relation}) => relation.alias === added?.alias)) setAdded(undefined);
        setFrom(undefined);
        return true;
    };
    const follow = ({clientX, clientY}: PointerEvent): void => {
        const {left = 0, top = 0} = canvas.current?.getBoundingClientRect() ?? {};
        setPointer(from && {x: clientX - left, y: clientY - top});
    };
    const dot = (use: ColumnUse): VNode => (
        <button
            class="dot"
            aria-label={`Join ${use.relation.alias}.${use.column}`}
            title="Draw a join from here"
            aria-pressed={from?.relation.alias === use.relation.alias && from.column === use.column}
            onPointerDown={() => (from && from.relation.alias !== use.relation.alias) || setFrom(use)}
            onClick={event => event.detail || finish(use) || setFrom(use)}
        />
    );
    const hint = from
        ? `Now choose the column that ${from.column} equals, in another table. Escape gives up.`
        : added
          ? `Draw a line from a column of ${added.alias} to the one that it equals.`
          : "D makes a column a dimension, Σ a measure, and its dot draws a join.";
    return (
        <div class="diagram" onKeyDown={({key}) => key === "Escape" && setFrom(undefined)}>
            <div class="row">
                <Menu label="Join a table">
                    {tables
                        .filter(({kind}) => kind === "table")
                        .map(tableKey)
                        .map(table => (
                            <button
                                key={table}
                                onClick={() =>
                                    setAdded({
                                        table,
                                        alias: freeName(
                                            aliasOf({table}),
                                            joined.map(({alias}) => alias),
                                        ),
                                    })
                                }
                            >
                                {table}
                            </button>
                        ))}
                </Menu>
                <small role="status">{hint}</small>
            </div>
            <div class="paper">
                <div ref={canvas} style={{width: `${width}px`, height: `${height}px`}} onPointerMove={follow}>
                    <svg width={width} height={height} aria-hidden>
                        {links.map(([a, b], i) => (
                            <path key={i} d={curve(anchor(boxes, a, true), anchor(boxes, b, false))} />
                        ))}
                        {from && pointer && <path class="drawn" d={curve(anchor(boxes, from, true), pointer)} />}
                    </svg>
                    {boxes.map(({relation, shown, x, y}, i) => (
                        <section
                            key={relation.alias}
                            aria-label={relation.alias}
                            class={i < joined.length ? "" : "unjoined"}
                            style={{left: `${x}px`, top: `${y}px`}}
                        >
                            <h3>
                                <span>{relation.alias}</span>
                                <small>{i ? relation.table !== relation.alias && relation.table : "fact"}</small>
                                {i >= joined.length && (
                                    <button
                                        class="pick"
                                        aria-label="Do not join it"
                                        onClick={() => setAdded(undefined)}
                                    >
                                        ×
                                    </button>
                                )}
                            </h3>
                            {shown.map(({name: column, type}) => (
                                <div key={column} class="column" onPointerUp={() => finish({relation, column})}>
                                    <span title={`${column}: ${type}`}>
                                        {column} <small>{type.toLowerCase()}</small>
                                    </span>
                                    {i < joined.length && (
                                        <Picks
                                            model={model}
                                            relations={joined}
                                            use={{relation, column}}
                                            type={type}
                                            onChange={onChange}
                                        />
                                    )}
                                    {dot({relation, column})}
                                </div>
                            ))}
                            {shown.length < relation.columns.length && (
                                <button class="column more" onClick={() => setUnfolded([...unfolded, relation.alias])}>
                                    {relation.columns.length - shown.length} more columns
                                </button>
                            )}
                        </section>
                    ))}
                </div>
            </div>
        </div>
    );
}
