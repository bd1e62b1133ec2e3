import {hasStatus} from "../api/http";
import {upload} from "../api/project";

// A name for what a file holds, which needs no quotes in SQL.
export function plainName(file: File): string {
    const words = file.name
        .replace(/\..*/, "")
        .toLowerCase()
        .match(/[\p{L}\d]+/gu) ?? ["data"];
    return words.join("_").replace(/^(?=\d)/, "data_");
}

// Gives its path in the project.
export function sendFile(project: string, file: File, onStep: (step: string) => void): Promise<string> {
    const send = (replaces: boolean): Promise<string> =>
        upload(project, file, replaces, share => onStep(`Sending ${file.name}: ${Math.floor(100 * share)}%`));
    return send(false).catch((cause: unknown) => {
        if (
            hasStatus(cause, 412) &&
            confirm(`${project} has a file ${file.name}. Replace it? Its table changes at once.`)
        )
            return send(true);
        throw cause;
    });
}
