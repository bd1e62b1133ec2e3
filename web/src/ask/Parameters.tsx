import type {VNode} from "preact";
import type {Parameter} from "../api/project";
import {Field, Select} from "../ui/controls";

export type Values = Record<string, string>;

// Those that the query still has. An empty input leaves a parameter to its default.
export function givenValues(parameters: Parameter[], values: Values): Values {
    return Object.fromEntries(
        Object.entries(values).filter(([name, value]) => value && parameters.some(each => each.name === name)),
    );
}

export function Parameters({
    parameters,
    values,
    onChange,
}: {
    parameters: Parameter[];
    values: Values;
    onChange: (values: Values) => void;
}): VNode | null {
    if (!parameters.length) return null;
    return (
        <div class="parameters" role="group" aria-label="Parameters">
            {parameters.map(({name, kind, default: preset}) => {
                const value = Object.hasOwn(values, name) ? (values[name] ?? "") : (preset ?? "");
                const set = (next: string): void => onChange({...values, [name]: next});
                return kind === "boolean" ? (
                    <div key={name} class="field">
                        <label>
                            <span>{name}</span>
                            <Select
                                label={name}
                                value={value.toLowerCase()}
                                options={["true", "false"]}
                                onChoose={set}
                            />
                        </label>
                    </div>
                ) : (
                    <Field
                        key={name}
                        label={name}
                        kind={kind === "date" ? "date" : "text"}
                        value={value}
                        placeholder={preset ?? "needs a value"}
                        onInput={set}
                    />
                );
            })}
        </div>
    );
}
