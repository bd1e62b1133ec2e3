// Choosing what a view shows: the model's fields at the side, and the chosen ones above the result.
import type {ComponentChildren, VNode} from "preact";
import {useState} from "preact/hooks";
import type {Table} from "../api/project";
import {Select, toggled} from "../ui/controls";
import {Menu} from "../ui/Menu";
import {FilterDialog, filterTitle} from "./FilterDialog";
import {
    COUNT,
    firstView,
    grainsOf,
    keysOf,
    keyTitle,
    measureTitle,
    newKey,
    typeOf,
    type Filter,
    type Key,
    type View,
} from "./view";

interface Props {
    model: Table;
    view: View;
    onChange: (view: View) => void;
}

const without = (view: View, name: string): View => ({
    ...view,
    rows: view.rows.filter(key => key.name !== name),
    pivot: view.pivot?.name === name ? undefined : view.pivot,
});

export function Fields({models, model, view, onChange}: Props & {models: Table[]}): VNode {
    const isUsed = (name: string): boolean => keysOf(view).some(key => key.name === name);
    const toggle = (name: string): void =>
        onChange(isUsed(name) ? without(view, name) : {...view, rows: [...view.rows, newKey(model, name)]});
    return (
        <>
            <Select
                label="Model"
                value={model.name}
                options={models.map(({name}) => name)}
                onChoose={name => onChange(firstView(models.find(each => each.name === name) ?? model))}
            />
            {model.description && <small class="item">{model.description}</small>}
            <h2>Measures</h2>
            {[{name: COUNT, description: "How many rows there are"}, ...model.measures].map(({name, description}) => (
                <label key={name} class="item" title={description ?? name}>
                    <input
                        type="checkbox"
                        checked={view.measures.includes(name)}
                        onChange={() => onChange({...view, measures: toggled(view.measures, name)})}
                    />
                    <span>{measureTitle(name)}</span>
                </label>
            ))}
            <h2>Dimensions</h2>
            {model.dimensions.map(name => (
                <label
                    key={name}
                    class="item"
                    title={model.columns.find(column => column.name === name)?.description ?? name}
                >
                    <input type="checkbox" checked={isUsed(name)} onChange={() => toggle(name)} />
                    <span>{name}</span>
                </label>
            ))}
        </>
    );
}

function Shelf({title, children}: {title: string; children: ComponentChildren}): VNode {
    return (
        <div class="shelf" role="group" aria-label={title}>
            <small>{title}</small>
            {children}
        </div>
    );
}

export function Shelves({model, view, onChange}: Props): VNode {
    const [edited, setEdited] = useState<Filter>();
    const adder = (label: string, add: (name: string) => void): VNode => (
        <Menu label="+" name={label} look="chip plain">
            {model.dimensions.map(name => (
                <button key={name} onClick={() => add(name)}>
                    {name}
                </button>
            ))}
        </Menu>
    );
    const toRows = (key: Key): void =>
        onChange({...without(view, key.name), rows: [...without(view, key.name).rows, key]});
    const toColumns = (key: Key): void => {
        const rest = without(view, key.name);
        onChange({...rest, rows: keysOf(rest), pivot: key});
    };
    const chip = (key: Key): VNode => {
        const replace = (next: Key): void =>
            onChange(
                key === view.pivot
                    ? {...view, pivot: next}
                    : {...view, rows: view.rows.map(each => (each === key ? next : each))},
            );
        return (
            <Menu key={key.name} label={keyTitle(key)} look="chip on">
                {grainsOf(typeOf(model, key.name)).map(grain => (
                    <button key={grain} aria-current={grain === key.grain} onClick={() => replace({...key, grain})}>
                        By {grain}
                    </button>
                ))}
                {key === view.pivot ? (
                    <button onClick={() => toRows(key)}>Move to rows</button>
                ) : (
                    <button onClick={() => toColumns(key)}>Move to columns</button>
                )}
                <button onClick={() => setEdited({...key})}>Filter…</button>
                <button onClick={() => onChange(without(view, key.name))}>Remove</button>
            </Menu>
        );
    };
    const setFilter = (old: Filter, next: Filter | null): void => {
        const filters = view.filters.includes(old)
            ? view.filters.map(each => (each === old ? next : each))
            : [...view.filters, next];
        onChange({...view, filters: filters.filter(each => each !== null)});
        setEdited(undefined);
    };
    return (
        <div class="shelves">
            <Shelf title="Rows">
                {view.rows.map(chip)}
                {adder("Add to rows", name => toRows(newKey(model, name)))}
            </Shelf>
            <Shelf title="Columns">
                {view.pivot ? chip(view.pivot) : adder("Add to columns", name => toColumns(newKey(model, name)))}
            </Shelf>
            <Shelf title="Filters">
                {view.filters.map((filter, i) => (
                    <span key={i} class="chip on split">
                        <button onClick={() => setEdited(filter)}>{filterTitle(filter)}</button>
                        <button
                            aria-label={`Remove the filter on ${filter.name}`}
                            onClick={() => setFilter(filter, null)}
                        >
                            ×
                        </button>
                    </span>
                ))}
                {adder("Add a filter", name => setEdited(newKey(model, name)))}
            </Shelf>
            {edited && (
                <FilterDialog
                    model={model}
                    first={edited}
                    onDone={next => setFilter(edited, next)}
                    onClose={() => setEdited(undefined)}
                />
            )}
        </div>
    );
}
