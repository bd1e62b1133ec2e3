// A project's .sql files. Paths are from the project's folder.
import {list} from "../api/files";

const DEEPEST = 3;
const VIRTUAL = ["cube", "status"];

export const ownFolder = (user: string): string => `~${user}`;

// An admin could list other people's own folders too, but they are not the project's.
export async function savedQueries(project: string, user: string, signal: AbortSignal): Promise<string[]> {
    const walk = async (folder: string, depth: number): Promise<string[]> => {
        const entries = await list(`${project}/${folder}`, signal);
        const inner = entries.filter(
            ({name, kind}) =>
                kind === "folder" &&
                depth < DEEPEST &&
                !VIRTUAL.includes(name) &&
                !/=|^data$/.test(name) &&
                (!name.startsWith("~") || name === ownFolder(user)),
        );
        const below = await Promise.all(inner.map(({name}) => walk(`${folder}${name}/`, depth + 1)));
        return [
            ...entries
                .filter(({name, kind}) => kind === "file" && name.endsWith(".sql"))
                .map(({name}) => folder + name),
            ...below.flat(),
        ];
    };
    return walk("", 1);
}
