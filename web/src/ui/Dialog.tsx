import type {ComponentChildren, VNode} from "preact";
import {useLayoutEffect, useRef} from "preact/hooks";
import type {Action} from "./loading";
import {ProblemNote} from "./states";

interface Props {
    title: string;
    isWide?: boolean;
    verb?: string; // of its main button; without one, it has none
    action?: Action<[]> | (() => void);
    onClose: () => void;
    children: ComponentChildren;
}

// It is open for as long as it is rendered.
export function Dialog({title, isWide, verb, action, onClose, children}: Props): VNode {
    const dialog = useRef<HTMLDialogElement>(null);
    const {run, isBusy, problem} =
        typeof action === "object" ? action : {run: action, isBusy: false, problem: undefined};
    useLayoutEffect(() => {
        const opener = document.activeElement as HTMLElement | null;
        dialog.current?.showModal();
        return () => void setTimeout(() => opener?.focus());
    }, []);
    return (
        <dialog ref={dialog} class={isWide ? "wide" : ""} aria-label={title} onClose={onClose}>
            <form
                onSubmit={event => {
                    event.preventDefault();
                    run?.();
                }}
            >
                <h2>{title}</h2>
                <div class="stack">{children}</div>
                <ProblemNote problem={problem} />
                <footer>
                    <button type="button" onClick={onClose}>
                        {verb ? "Cancel" : "Close"}
                    </button>
                    {verb && (
                        <button class="primary" disabled={isBusy}>
                            {verb}
                        </button>
                    )}
                </footer>
            </form>
        </dialog>
    );
}
