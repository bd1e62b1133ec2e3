import type {ComponentChildren, VNode} from "preact";
import {useRef, useState} from "preact/hooks";

interface Props {
    label: ComponentChildren;
    name?: string; // for a label that does not speak for itself
    look?: string;
    disabled?: boolean;
    children: ComponentChildren;
}

// A button that opens a panel beneath it. A link or a button directly in the panel closes it.
export function Menu({label, name, look = "", disabled, children}: Props): VNode {
    const button = useRef<HTMLButtonElement>(null);
    const panel = useRef<HTMLDivElement>(null);
    const [place, setPlace] = useState<Record<string, string>>();
    const attach = (node: HTMLButtonElement | null): void => {
        button.current = node;
        queueMicrotask(() => node && (node.popoverTargetElement = panel.current));
    };
    const onToggle = ({newState}: ToggleEvent): void => {
        const box = button.current?.getBoundingClientRect();
        if (!box || newState !== "open") return setPlace(undefined);
        const across: Record<string, string> =
            box.left > innerWidth / 2 ? {right: `${innerWidth - box.right}px`} : {left: `${box.left}px`};
        setPlace(
            box.bottom > innerHeight * 0.7
                ? {...across, bottom: `${innerHeight - box.top + 4}px`, maxHeight: `${box.top - 12}px`}
                : {...across, top: `${box.bottom + 4}px`, maxHeight: `${innerHeight - box.bottom - 12}px`},
        );
    };
    const onClick = ({target}: MouseEvent): void => {
        if ((target as Element).closest("a, button")?.parentElement === panel.current) panel.current?.hidePopover();
    };
    return (
        <>
            <button ref={attach} type="button" class={`opens ${look}`} aria-label={name} disabled={disabled}>
                <span>{label}</span>
            </button>
            <div ref={panel} popover="auto" class="menu" style={place} onBeforeToggle={onToggle} onClick={onClick}>
                {place && children}
            </div>
        </>
    );
}
