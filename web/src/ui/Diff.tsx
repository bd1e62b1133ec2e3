import {structuredPatch} from "diff";
import type {VNode} from "preact";

const KINDS: Record<string, string> = {"+": "added", "-": "removed"};

export function Diff({path, before, after}: {path: string; before: string; after: string}): VNode {
    const {hunks} = structuredPatch(path, path, before, after, "", "", {context: 2});
    return (
        <figure class="diff" aria-label={path}>
            <figcaption>
                {path}
                {!before && " (new)"}
            </figcaption>
            {hunks.map(hunk => (
                <pre key={hunk.oldStart}>
                    {hunk.lines
                        .filter(line => !line.startsWith("\\"))
                        .map((line, i) => (
                            <div key={i} class={KINDS[line.charAt(0)]}>
                                {line}
                            </div>
                        ))}
                </pre>
            ))}
        </figure>
    );
}
