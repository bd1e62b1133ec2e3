// model.json and indexes.json, as far as the workbench edits them. Other keys pass through untouched.
import type {Column, Table} from "../api/project";
import {spelled, tableKey} from "../api/sql";

export interface Join {
    table: string;
    alias?: string;
    type?: string;
    on: string;
}

export interface ModelDef {
    fact?: string;
    joins?: Join[];
    computed?: Record<string, string>;
    dimensions?: string[];
    measures?: Record<string, string>;
    filter?: string;
    segments?: {column?: string; every?: string};
}

export interface IndexDef {
    dimensions?: string[];
    columns?: string[]; // of a detail index, as are the next two
    sort_by?: string[];
    shard_by?: string;
    measures?: string[];
    auto?: boolean;
}

export interface GroupDef {
    include?: string[];
    mandatory?: string[];
    hierarchies?: string[][];
    joint?: string[][];
    max_dimensions?: number;
}

export interface IndexesDef {
    indexes?: Record<string, IndexDef>;
    groups?: Record<string, GroupDef>;
}

// One use of a table in a model.
export interface Relation {
    alias: string;
    table: string;
    columns: Column[];
}

export const sameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();
export const aliasOf = ({table, alias}: {table: string; alias?: string}): string => alias ?? table.replace(/^.*\./, "");

export function relationOf(use: {table: string; alias?: string}, tables: Table[]): Relation {
    const own = tables.filter(({kind}) => kind === "table");
    const found =
        own.find(each => sameName(tableKey(each), use.table)) ?? own.find(({name}) => sameName(name, use.table));
    return {alias: aliasOf(use), table: use.table, columns: found?.columns ?? []};
}

export function relationsOf(model: ModelDef, tables: Table[]): Relation[] {
    return [{table: model.fact ?? ""}, ...(model.joins ?? [])].map(use => relationOf(use, tables));
}

const isAmbiguous = (relations: Relation[], column: string): boolean =>
    relations.filter(({columns}) => columns.some(({name}) => sameName(name, column))).length > 1;

export const dimensionName = (relations: Relation[], {alias}: Relation, column: string): string =>
    isAmbiguous(relations, column) ? `${alias}.${column}` : column;

// The names that the columns of a model's tables have in its files.
export const columnNames = (relations: Relation[], fits: (column: Column) => boolean = () => true): string[] =>
    relations.flatMap(relation =>
        relation.columns.filter(fits).map(({name}) => dimensionName(relations, relation, name)),
    );

export const columnSql = (relations: Relation[], {alias}: Relation, column: string): string =>
    (isAmbiguous(relations, column) ? `${spelled(alias)}.` : "") + spelled(column);

export function findDimension(model: ModelDef, {alias}: Relation, column: string): string | undefined {
    return model.dimensions?.find(name => sameName(name, column) || sameName(name, `${alias}.${column}`));
}

export interface ColumnUse {
    relation: Relation;
    column: string;
}

// The columns that a piece of SQL names.
export function columnsIn(sql: string, relations: Relation[]): ColumnUse[] {
    const NAME = String.raw`(?:"(?:[^"]|"")+"|[\p{L}_][\p{L}\d_]*)`;
    const plain = (name: string): string => name.replace(/^"|"$/g, "").replaceAll('""', '"');
    return [
        ...sql.replace(/'[^']*'/g, "").matchAll(new RegExp(String.raw`(?:(${NAME})\s*\.\s*)?(${NAME})`, "gu")),
    ].flatMap(([, alias, name = ""]) =>
        relations
            .filter(relation => !alias || sameName(relation.alias, plain(alias)))
            .flatMap(relation =>
                relation.columns
                    .filter(column => sameName(column.name, plain(name)))
                    .map(column => ({relation, column: column.name})),
            )
            .slice(0, 1),
    );
}

export function freeName(wanted: string, taken: string[]): string {
    let name = wanted;
    for (let number = 2; taken.some(each => sameName(each, name)); number++) name = `${wanted}_${number}`;
    return name;
}

// Sets an entry, or with undefined removes it. An object that becomes empty goes too.
export function withEntry<T>(
    all: Record<string, T> = {},
    name: string,
    value: T | undefined,
): Record<string, T> | undefined {
    const entries = Object.entries({...all, [name]: value}).filter(
        (entry): entry is [string, T] => entry[1] !== undefined,
    );
    return entries.length ? Object.fromEntries(entries) : undefined;
}

// The equality goes to whichever of the two tables was joined later; one that is new joins the model with it.
export function withLink(model: ModelDef, relations: Relation[], ends: [ColumnUse, ColumnUse]): ModelDef {
    const place = ({relation}: ColumnUse): number => relations.findIndex(({alias}) => alias === relation.alias);
    const [earlier, later] = place(ends[0]) < place(ends[1]) ? ends : [ends[1], ends[0]];
    const equality = [earlier, later]
        .map(({relation, column}) => `${spelled(relation.alias)}.${spelled(column)}`)
        .join(" = ");
    const {joins = []} = model;
    const {table, alias} = later.relation;
    if (place(later) > joins.length)
        return {
            ...model,
            joins: [
                ...joins,
                {table, alias: alias === aliasOf({table}) ? undefined : alias, type: "left", on: equality},
            ],
        };
    return {
        ...model,
        joins: joins.map((join, i) =>
            i + 1 === place(later) && !join.on.includes(equality) ? {...join, on: `${join.on} AND ${equality}`} : join,
        ),
    };
}

const isText = (value: unknown): boolean => typeof value === "string";
const isRecord = (value: unknown): boolean => typeof value === "object" && value !== null && !Array.isArray(value);
const listOf = <T>(fits: (item: T) => boolean, list?: T[]): boolean =>
    list === undefined || (Array.isArray(list) && list.every(fits));
const recordOf = <T>(fits: (item: T) => boolean, all?: Record<string, T>): boolean =>
    all === undefined || (isRecord(all) && Object.values(all).every(fits));
const areTexts = (list?: string[]): boolean => listOf(isText, list);

// Whether what was typed has the types above. The server tells what else is wrong.
export function hasShape(model: ModelDef, {indexes, groups}: IndexesDef): boolean {
    return (
        [model.fact, model.filter ?? ""].every(isText) &&
        areTexts(model.dimensions) &&
        recordOf(isText, model.computed) &&
        recordOf(isText, model.measures) &&
        recordOf(isText, model.segments) &&
        listOf(join => isRecord(join) && [join.table, join.on, join.alias ?? ""].every(isText), model.joins) &&
        recordOf(
            index =>
                isRecord(index) &&
                isText(index.shard_by ?? "") &&
                [index.dimensions, index.columns, index.sort_by, index.measures].every(areTexts),
            indexes,
        ) &&
        recordOf(
            group =>
                isRecord(group) &&
                [group.include, group.mandatory].every(areTexts) &&
                [group.hierarchies, group.joint].every(lists => listOf(areTexts, lists)),
            groups,
        )
    );
}
