import type {VNode} from "preact";
import {useMemo} from "preact/hooks";
import type {Column, Row} from "../api/project";
import {cellFormat} from "../ui/format";
import type {ChartKind, Choice} from "./choice";
import {Figure, Legend} from "./Figure";
import {draw} from "./plots";

const MOST_CHARTS = 6;

export interface ChartsProps {
    columns: Column[];
    rows: Row[];
    choice: Choice;
    kind: ChartKind;
    onDrill?: (row: Row) => void;
}

// Each value has a chart of its own, since their scales seldom agree.
export function Charts({columns, rows, choice, kind, onDrill}: ChartsProps): VNode {
    const charts = useMemo(() => {
        const [keys, values] =
            kind === "dots" && !choice.keys.length
                ? [choice.values.slice(0, 1), choice.values.slice(1)]
                : [choice.keys, choice.values];
        const by = kind === "histogram" ? "" : ` by ${keys.map(i => columns[i]?.name).join(", ")}`;
        return values
            .slice(0, kind === "figures" ? 0 : MOST_CHARTS)
            .map(value => ({
                title: `${columns[value]?.name}${by}`,
                ...draw(kind, {columns, rows, keys, value, onDrill, height: values.length > 2 ? 210 : 290}),
            }));
    }, [columns, rows, choice, kind, onDrill]);
    if (kind === "figures")
        return (
            <dl class="figures">
                {columns.map((column, i) => (
                    <div key={i}>
                        <dt>{column.name}</dt>
                        <dd>{cellFormat(column)(rows[0]?.[i] ?? null)}</dd>
                    </div>
                ))}
            </dl>
        );
    return (
        <div class="charts" data-kind={kind}>
            {charts.map(({title, series, cut, options}, i) => (
                <section key={i}>
                    <h3>{title}</h3>
                    <Legend names={series} />
                    <Figure label={title} options={options} />
                    {cut && <small>{cut}</small>}
                </section>
            ))}
            {choice.values.length > MOST_CHARTS && <small>The table has the other values.</small>}
        </div>
    );
}
