import type {ComponentChildren, VNode} from "preact";
import {useState} from "preact/hooks";

export function Tabs<Tab extends string>({
    tabs,
    chosen,
    onChoose,
}: {
    tabs: readonly Tab[];
    chosen: Tab;
    onChoose: (tab: Tab) => void;
}): VNode {
    const onKeyDown = (event: KeyboardEvent): void => {
        const step = {ArrowLeft: -1, ArrowRight: 1}[event.key] ?? 0;
        const next = (tabs.indexOf(chosen) + step + tabs.length) % tabs.length;
        if (!step) return;
        onChoose(tabs[next] ?? chosen);
        ((event.currentTarget as Element).children[next] as HTMLElement).focus();
    };
    return (
        <div class="tabs" role="tablist" onKeyDown={onKeyDown}>
            {tabs.map(tab => (
                <button
                    key={tab}
                    type="button"
                    role="tab"
                    aria-selected={tab === chosen}
                    tabIndex={tab === chosen ? 0 : -1}
                    onClick={() => onChoose(tab)}
                >
                    {tab}
                </button>
            ))}
        </div>
    );
}

interface FieldProps {
    label: string;
    value: string;
    onInput: (value: string) => void;
    kind?: "text" | "password" | "date" | "search";
    placeholder?: string;
    pattern?: string;
    help?: string;
    required?: boolean;
    autofocus?: boolean;
    autocomplete?: string;
}

export function Field({label, onInput, kind = "text", help, autocomplete = "off", ...rest}: FieldProps): VNode {
    return (
        <div class="field">
            <label>
                <span>{label}</span>
                <input
                    {...rest}
                    {...({type: kind} as object)}
                    autocomplete={autocomplete}
                    spellcheck={false}
                    onInput={event => onInput(event.currentTarget.value)}
                />
            </label>
            {help && <small>{help}</small>}
        </div>
    );
}

export function Select({
    label,
    value,
    options,
    onChoose,
}: {
    label: string;
    value: string;
    options: readonly string[];
    onChoose: (value: string) => void;
}): VNode {
    return (
        <select aria-label={label} value={value} onChange={event => onChoose(event.currentTarget.value)}>
            {options.map(option => (
                <option key={option} value={option}>
                    {option || "none"}
                </option>
            ))}
        </select>
    );
}

export const toggled = <T,>(list: readonly T[], item: T): T[] =>
    list.includes(item) ? list.filter(each => each !== item) : [...list, item];

// The chosen ones keep the order in which they were picked.
export function Picker({
    label,
    options,
    chosen,
    onChange,
}: {
    label: string;
    options: string[];
    chosen: string[];
    onChange: (chosen: string[]) => void;
}): VNode {
    return (
        <fieldset class="chips">
            <legend>{label}</legend>
            {[...new Set([...options, ...chosen])].map(option => (
                <button
                    key={option}
                    type="button"
                    class="chip"
                    aria-pressed={chosen.includes(option)}
                    onClick={() => onChange(toggled(chosen, option))}
                >
                    {option}
                </button>
            ))}
        </fieldset>
    );
}

// On a narrow window the side folds away, behind a button.
export function WithSide({
    label,
    side,
    children,
}: {
    label: string;
    side: ComponentChildren;
    children: ComponentChildren;
}): VNode {
    const [isOpen, setOpen] = useState(false);
    return (
        <div class="with-side">
            <button class="side-opener opens quiet" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
                {label}
            </button>
            <aside
                aria-label={label}
                class={isOpen ? "open" : ""}
                onClick={({target}) => (target as Element).closest("a") && setOpen(false)}
            >
                {side}
            </aside>
            <main>{children}</main>
        </div>
    );
}

export function Card({
    title,
    tools,
    children,
}: {
    title: string;
    tools?: ComponentChildren;
    children: ComponentChildren;
}): VNode {
    return (
        <section class="card" aria-label={title}>
            <header>
                <h2>{title}</h2>
                {tools}
            </header>
            {children}
        </section>
    );
}

// A short table, whose cells may hold controls. The headings that start with # are of numbers.
export function Listing({
    headings,
    rows,
    ifEmpty,
}: {
    headings: string[];
    rows: ComponentChildren[][];
    ifEmpty: string;
}): VNode {
    const [most, setMost] = useState(100);
    const align = (i: number): string => (headings[i]?.startsWith("#") ? "number" : "");
    if (!rows.length) return <p class="muted">{ifEmpty}</p>;
    return (
        <div class="listing">
            <table>
                <thead>
                    <tr>
                        {headings.map((heading, i) => (
                            <th key={i} class={align(i)}>
                                {heading.replace(/^#/, "")}
                            </th>
                        ))}
                    </tr>
                </thead>
                <tbody>
                    {rows.slice(0, most).map((row, n) => (
                        <tr key={n}>
                            {row.map((cell, i) => (
                                <td key={i} class={align(i)}>
                                    {cell}
                                </td>
                            ))}
                        </tr>
                    ))}
                </tbody>
            </table>
            {rows.length > most && (
                <button class="quiet" onClick={() => setMost(most * 4)}>
                    Show more of the {rows.length}
                </button>
            )}
        </div>
    );
}
