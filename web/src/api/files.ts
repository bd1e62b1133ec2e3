// The mount's tree, under /files. Paths are from the workspace.
import {csvParseRows} from "d3-dsv";
import {encodePath, get, hasStatus, send} from "./http";

// A file as it was read. One that does not exist has no tag.
export interface Version {
    text: string;
    tag: string | null;
}

export interface Entry {
    name: string;
    kind: "file" | "folder";
}

export type Status<Key extends string> = Record<Key, string>[];

const address = (path: string): string => `files/${encodePath(path)}`;

export const list = (path: string, signal?: AbortSignal): Promise<Entry[]> => get(address(path), signal);

export async function read(path: string, signal?: AbortSignal): Promise<Version> {
    const response = await send(address(path), {signal});
    const text = new TextDecoder("utf-8", {ignoreBOM: true}).decode(await response.arrayBuffer());
    return {text, tag: response.headers.get("ETag")?.replace(/^W\//, "") ?? null}; // a proxy that compresses weakens it
}

export async function readIfThere(path: string, signal?: AbortSignal): Promise<Version> {
    return read(path, signal).catch((cause: unknown) => {
        if (hasStatus(cause, 404)) return {text: "", tag: null};
        throw cause;
    });
}

const condition = (tag: string | null): Record<string, string> => (tag ? {"If-Match": tag} : {"If-None-Match": "*"});

// Fails with status 412 unless the file is still the version with that tag.
export async function write(path: string, text: string, tag: string | null): Promise<Version> {
    const response = await send(address(path), {method: "PUT", body: text, headers: condition(tag)});
    return {text, tag: response.headers.get("ETag")};
}

export function remove(path: string, tag: string | null): Promise<Response> {
    return send(address(path), {method: "DELETE", headers: condition(tag)});
}

export const command = (folder: string, line: string): Promise<Response> =>
    send(address(`${folder}/ctl`), {method: "PUT", body: `${line}\n`});

// Without the quote that keeps a spreadsheet from running a cell.
export async function status<Key extends string>(path: string, signal?: AbortSignal): Promise<Status<Key>> {
    const [header = [], ...rows] = csvParseRows((await read(path, signal)).text);
    return rows.map(
        row =>
            Object.fromEntries(header.map((key, i) => [key, row[i]?.replace(/^'(?=[=+@\t\r-])/, "") ?? ""])) as Record<
                Key,
                string
            >,
    );
}

export async function modelNames(project: string, signal?: AbortSignal): Promise<string[]> {
    const folders = (await list(project, signal)).filter(({name, kind}) => kind === "folder" && !name.startsWith("~"));
    const contents = await Promise.all(folders.map(({name}) => list(`${project}/${name}`, signal).catch(() => []))); // one may be closed to the server
    return folders.filter((_, i) => contents[i]?.some(({name}) => name === "model.json")).map(({name}) => name);
}
