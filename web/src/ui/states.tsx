// What a screen shows in place of its content.
import type {ComponentChildren, VNode} from "preact";
import type {Problem} from "../api/http";
import type {Loaded} from "./loading";

export function Empty({title, children}: {title: string; children?: ComponentChildren}): VNode {
    return (
        <div class="empty">
            <h2>{title}</h2>
            <div>{children}</div>
        </div>
    );
}

export function Waiting({children = "Loading…"}: {children?: ComponentChildren}): VNode {
    return (
        <div class="waiting" role="status">
            <span class="spinner" />
            {children}
        </div>
    );
}

export function ProblemNote({problem, children}: {problem?: Problem; children?: ComponentChildren}): VNode | null {
    if (!problem) return null;
    const place = [problem.file, problem.line && `line ${problem.line}, column ${problem.column}`]
        .filter(Boolean)
        .join(", ");
    return (
        <div class="note bad" role="alert">
            <div>
                <p class="verbatim">{problem.message}</p>
                {problem.hint && <p class="muted verbatim">{problem.hint}</p>}
                {place && <p class="muted">{place}</p>}
            </div>
            {children}
        </div>
    );
}

export function Shown<T>({loaded, children}: {loaded: Loaded<T>; children: (value: T) => ComponentChildren}): VNode {
    return (
        <>
            <ProblemNote problem={loaded.problem}>
                <button onClick={loaded.reload} disabled={loaded.isLoading}>
                    Try again
                </button>
            </ProblemNote>
            {loaded.value !== undefined ? children(loaded.value) : !loaded.problem && <Waiting />}
        </>
    );
}

const TONES: Record<string, string> = {
    ready: "good",
    done: "good",
    index: "good",
    read: "good",
    partial: "fair",
    outdated: "fair",
    mixed: "fair",
    source: "fair",
    "left out": "fair",
    running: "busy",
    queued: "busy",
    failed: "bad",
    refused: "bad",
    error: "bad",
};

export const toneOf = (state: string): string => TONES[state] ?? "plain";

export function Badge({state, children = state}: {state: string; children?: ComponentChildren}): VNode {
    return <span class={`badge ${toneOf(state)}`}>{children}</span>;
}
