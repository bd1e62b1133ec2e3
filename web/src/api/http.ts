// Requests to the server. Addresses are relative, so that a proxy may serve the workbench under any path.

export interface Problem {
    message: string;
    file?: string;
    line?: number;
    column?: number;
    hint?: string;
}

export class Failure extends Error {
    constructor(
        readonly status: number,
        readonly problem: Problem,
    ) {
        super(problem.message);
    }
}

export const HEADERS = {"Cuboidfs-Client": "workbench"};
export const LOGGED_OUT = "cuboidfs-logged-out";
export const UNREACHABLE = {message: "The server cannot be reached.", hint: "Check that it is running, and try again."};

export function problemOf(cause: unknown): Problem {
    return cause instanceof Failure ? cause.problem : {message: cause instanceof Error ? cause.message : String(cause)};
}

export const hasStatus = (cause: unknown, status: number): boolean =>
    cause instanceof Failure && cause.status === status;

export const encodePath = (path: string): string => path.split("/").map(encodeURIComponent).join("/");

export function failureOf(status: number, body: string): Failure {
    if (status === 401) dispatchEvent(new Event(LOGGED_OUT));
    try {
        return new Failure(status, (JSON.parse(body) as {error: Problem}).error);
    } catch {
        return new Failure(status, {message: `The server answered with status ${status}.`}); // a proxy's own page
    }
}

export async function send(address: string, options: RequestInit = {}): Promise<Response> {
    const response = await fetch(address, {...options, headers: {...HEADERS, ...options.headers}}).catch(
        (cause: unknown) => {
            throw options.signal?.aborted ? cause : new Failure(0, UNREACHABLE);
        },
    );
    if (!response.ok) throw failureOf(response.status, await response.text());
    return response;
}

export async function get<T>(address: string, signal?: AbortSignal): Promise<T> {
    return (await (await send(address, {signal})).json()) as T;
}

export async function post<T>(address: string, body: object, signal?: AbortSignal): Promise<T> {
    return (await (await send(address, {method: "POST", body: JSON.stringify(body), signal})).json()) as T;
}
