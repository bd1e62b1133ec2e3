import type {VNode} from "preact";
import {useMemo} from "preact/hooks";
import type {Column, Row} from "../api/project";
import {Select} from "../ui/controls";
import {useLoaded} from "../ui/loading";
import {Empty, Shown} from "../ui/states";
import {chooseChart} from "./choice";

interface Props {
    columns: Column[];
    rows: Row[];
    keyCount?: number;
    wanted?: string; // a kind, if it fits
    onKind: (kind: string) => void;
    onDrill?: (row: Row) => void;
}

// The library that draws is large, so it is loaded only now.
export function Chart({columns, rows, keyCount, wanted, onKind, onDrill}: Props): VNode {
    const library = useLoaded(() => import("./Charts"), []);
    const choice = useMemo(() => chooseChart(columns, rows, keyCount), [columns, rows, keyCount]);
    const kind = choice.kinds.find(each => each === wanted) ?? choice.kinds[0];
    if (!kind) return <Empty title="Nothing to chart">A chart needs rows, and a column of numbers.</Empty>;
    return (
        <div class="chart">
            {choice.kinds.length > 1 && (
                <Select label="Kind of chart" value={kind} options={choice.kinds} onChoose={onKind} />
            )}
            <Shown loaded={library}>{({Charts}) => <Charts {...{columns, rows, choice, kind, onDrill}} />}</Shown>
        </div>
    );
}
