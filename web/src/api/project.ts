// The routes under /api/v1/projects/PROJECT. openapi.json describes them.
import {encodePath, Failure, failureOf, get, HEADERS, post, send, UNREACHABLE, type Problem} from "./http";

export interface Column {
    name: string;
    type: string;
    description?: string | null;
    measure?: string; // of a pivot's column
}

export interface Table {
    schema: string | null;
    name: string;
    kind: "table" | "view" | "model";
    description: string | null;
    columns: Column[];
    dimensions: string[];
    measures: {name: string; description: string | null}[];
}

export interface Operator {
    name: string;
    depth: number;
    ms: number;
    rows: number | null;
}

export interface Plan {
    route: "index" | "mixed" | "source" | null;
    indexes?: string[];
    rejected?: {index: string; reason: string; code: string}[];
    scanned?: {table: string; rows: number | null}[];
    segments?: {read: number; pruned: number; from_source: number};
    sql?: string;
    as_of?: string;
    engine: string | null;
    columns: Column[];
    rows: number;
    truncated: boolean;
    cached: boolean;
    timings_ms: Record<string, number>;
    operators: Operator[];
}

export type Cell = string | null;
export type Row = Cell[];

export interface Answer {
    plan: Plan;
    rows: Row[];
}

export interface Query {
    sql: string;
    params?: Record<string, string>;
    model?: string;
}

export interface Parameter {
    name: string;
    kind: string;
    default?: string | null;
}

export interface Description {
    parameters: Parameter[];
    error?: Problem;
}

export interface PlannedIndex {
    name: string;
    place: string;
    columns: string[];
}

export interface Proposal {
    account: string;
    files: {path: string; before: string | null; text: string}[];
}

export interface Drafted {
    models: string[];
    account: string;
    notes: string;
}

const route = (project: string, verb: string): string => `api/v1/projects/${encodeURIComponent(project)}/${verb}`;

export async function catalog(project: string, signal?: AbortSignal): Promise<Table[]> {
    return (await get<{tables: Table[]}>(route(project, "catalog"), signal)).tables;
}

// The server cancels a query when its request is aborted.
export function ask(
    project: string,
    query: Query & {limit?: number; cache?: boolean},
    signal?: AbortSignal,
): Promise<Answer> {
    return post(route(project, "ask"), query, signal);
}

export function describe(project: string, query: Query, signal: AbortSignal): Promise<Description> {
    return post(route(project, "describe"), query, signal);
}

export async function resultFile(project: string, query: Query, format: string): Promise<Blob> {
    return (await send(route(project, "query"), {method: "POST", body: JSON.stringify({...query, format})})).blob();
}

export async function check(
    project: string,
    files: Record<string, string>,
    signal?: AbortSignal,
): Promise<PlannedIndex[]> {
    return (await post<{indexes: PlannedIndex[]}>(route(project, "check"), {files}, signal)).indexes;
}

export function tune(project: string, scope: {sql?: string; model?: string}, signal: AbortSignal): Promise<Proposal> {
    return post(route(project, "tune"), scope, signal);
}

export const init = (project: string, sources: string[]): Promise<Drafted> => post(route(project, "init"), {sources});

// Gives the file's path in the project. Unlike fetch, this can tell how much has been sent.
export function upload(
    project: string,
    file: File,
    replaces: boolean,
    onProgress: (share: number) => void,
): Promise<string> {
    return new Promise((resolve, reject) => {
        const request = new XMLHttpRequest();
        request.open("PUT", `api/v1/uploads/${encodePath(`${project}/${file.name}`)}`);
        for (const [name, value] of Object.entries(HEADERS)) request.setRequestHeader(name, value);
        if (replaces) request.setRequestHeader("If-Match", "*");
        request.upload.onprogress = event => onProgress(event.loaded / event.total);
        request.onerror = () => reject(new Failure(0, UNREACHABLE));
        request.onload = () =>
            request.status === 201
                ? resolve((JSON.parse(request.responseText) as {path: string}).path)
                : reject(failureOf(request.status, request.responseText));
        request.send(file);
    });
}
