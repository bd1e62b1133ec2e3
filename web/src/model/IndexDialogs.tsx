import type {VNode} from "preact";
import {useState} from "preact/hooks";
import {useProject} from "../project";
import {Field, Picker, Select} from "../ui/controls";
import {Dialog} from "../ui/Dialog";
import {useAction} from "../ui/loading";
import {columnNames, freeName, relationsOf, type GroupDef, type IndexDef, type ModelDef} from "./definition";

interface Props<Def> {
    model: ModelDef;
    name?: string; // of one that exists
    first: Def;
    taken: string[];
    onDone: (name: string, def: Def) => void;
    onClose: () => void;
}

const orNothing = <T,>(list: T[]): T[] | undefined => (list.length ? list : undefined);

function useName(fixed: string | undefined, proposed: string, taken: string[]): [VNode | null, () => Promise<string>] {
    const [typed, setTyped] = useState("");
    const name = fixed ?? (typed || freeName(proposed.replace(/[^\p{L}\d]+/gu, "_"), taken));
    return [
        fixed ? null : <Field label="Name" value={typed} placeholder={name} onInput={setTyped} />,
        () =>
            !fixed && taken.includes(name)
                ? Promise.reject(new Error(`The name ${name} is taken.`))
                : Promise.resolve(name),
    ];
}

// An index that someone has edited is theirs, so it loses the mark that lets tune change it.
export function IndexDialog({model, name, first, taken, onDone, onClose}: Props<IndexDef>): VNode {
    const [def, setDef] = useState(first);
    const {dimensions = [], measures = []} = def;
    const [nameField, chosenName] = useName(name, ["by", ...dimensions.slice(0, 3)].join("_"), taken);
    const done = useAction(async () => onDone(await chosenName(), {...def, dimensions, auto: undefined}));
    return (
        <Dialog title={name ? `The index ${name}` : "A new index"} verb="Done" action={done} onClose={onClose}>
            <Picker
                label="Dimensions"
                options={model.dimensions ?? []}
                chosen={dimensions}
                onChange={next => setDef({...def, dimensions: next})}
            />
            <small>
                {dimensions.length
                    ? `It is sorted by ${dimensions.join(", ")}.`
                    : "Pick first those that queries filter on."}
            </small>
            <Picker
                label="Measures (none means all)"
                options={Object.keys(model.measures ?? {})}
                chosen={measures}
                onChange={next => setDef({...def, measures: orNothing(next)})}
            />
            {nameField}
        </Dialog>
    );
}

export function DetailDialog({model, name, first, taken, onDone, onClose}: Props<IndexDef>): VNode {
    const relations = relationsOf(model, useProject().catalog.value ?? []);
    const [def, setDef] = useState(first);
    const {columns = [], sort_by: sorted = [], shard_by: shard = ""} = def;
    const [nameField, chosenName] = useName(name, "rows", taken);
    const done = useAction(async () => onDone(await chosenName(), {...def, columns}));
    return (
        <Dialog title={name ? `The index ${name}` : "A new detail index"} verb="Done" action={done} onClose={onClose}>
            <Picker
                label="Columns to keep"
                options={[...columnNames(relations), ...Object.keys(model.computed ?? {})]}
                chosen={columns}
                onChange={next => setDef({...def, columns: next})}
            />
            <small>It keeps every row, for queries that look rows up.</small>
            {columns.length > 0 && (
                <>
                    <Picker
                        label="Sorted by"
                        options={columns}
                        chosen={sorted}
                        onChange={next => setDef({...def, sort_by: orNothing(next)})}
                    />
                    <p class="row">
                        Split into files by
                        <Select
                            label="Shard column"
                            value={shard}
                            options={[...new Set(["", ...columns, shard])]}
                            onChoose={next => setDef({...def, shard_by: next || undefined})}
                        />
                    </p>
                </>
            )}
            {nameField}
        </Dialog>
    );
}

function Lists({
    label,
    options,
    lists,
    onChange,
}: {
    label: string;
    options: string[];
    lists: string[][];
    onChange: (lists?: string[][]) => void;
}): VNode {
    return (
        <>
            {[...lists, []].map((list, i, all) => (
                <Picker
                    key={i}
                    label={i && !list.length ? "Another" : label}
                    options={options}
                    chosen={list}
                    onChange={next => onChange(orNothing(all.with(i, next).filter(each => each.length)))}
                />
            ))}
        </>
    );
}

export function GroupDialog({model, name, first, taken, onDone, onClose}: Props<GroupDef>): VNode {
    const [def, setDef] = useState(first);
    const {include = [], mandatory = [], hierarchies = [], joint = []} = def;
    const [nameField, chosenName] = useName(name, "group", taken);
    const done = useAction(async () => onDone(await chosenName(), {...def, include}));
    return (
        <Dialog
            title={name ? `The group ${name}` : "A new aggregation group"}
            verb="Done"
            action={done}
            onClose={onClose}
        >
            <Picker
                label="Dimensions to combine"
                options={model.dimensions ?? []}
                chosen={include}
                onChange={next => setDef({...def, include: next})}
            />
            {include.length > 1 && (
                <>
                    <Picker
                        label="In every index"
                        options={include}
                        chosen={mandatory}
                        onChange={next => setDef({...def, mandatory: orNothing(next)})}
                    />
                    <Lists
                        label="A hierarchy, from coarse to fine"
                        options={include}
                        lists={hierarchies}
                        onChange={next => setDef({...def, hierarchies: next})}
                    />
                    <Lists
                        label="Always together"
                        options={include}
                        lists={joint}
                        onChange={next => setDef({...def, joint: next})}
                    />
                    <Field
                        label="At most so many in one index"
                        value={String(def.max_dimensions ?? "")}
                        onInput={text => setDef({...def, max_dimensions: parseInt(text) || undefined})}
                    />
                </>
            )}
            {nameField}
        </Dialog>
    );
}
