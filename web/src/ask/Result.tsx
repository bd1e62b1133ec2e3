import type {VNode} from "preact";
import {useMemo, useState} from "preact/hooks";
import type {Answer, Query} from "../api/project";
import {Chart} from "../results/Chart";
import {chooseChart} from "../results/choice";
import {Flame} from "../results/Flame";
import {Grid} from "../results/Grid";
import {Download, MissNote, RouteLine} from "../results/Route";
import {Tabs} from "../ui/controls";
import {Empty} from "../ui/states";

const TABS = ["Table", "Chart", "Profile"] as const;
export type Tab = (typeof TABS)[number];

interface Props {
    query: Query;
    answer: Answer;
    name: string;
    tab: Tab;
    onTab: (tab: Tab) => void;
}

const MOST_ROWS_BESIDE_A_CHART = 2000;

export function Result({query, answer, name, tab, onTab}: Props): VNode {
    const {plan, rows} = answer;
    const [kind, setKind] = useState<string>();
    // A short table leaves room for its chart beside it.
    const hasRoom = useMemo(
        () =>
            plan.columns.length <= 4 &&
            rows.length > 1 &&
            rows.length <= MOST_ROWS_BESIDE_A_CHART &&
            ["line", "columns", "bars"].includes(chooseChart(plan.columns, rows).kinds[0] ?? ""),
        [plan, rows],
    );
    const chart = <Chart columns={plan.columns} rows={rows} wanted={kind} onKind={setKind} />;
    return (
        <>
            <div class="bar">
                <Tabs tabs={TABS} chosen={tab} onChoose={onTab} />
                <RouteLine answer={answer} />
                <Download query={query} name={name} />
            </div>
            <MissNote plan={plan} query={query} />
            <div class={`result ${tab === "Table" && hasRoom ? "beside" : ""}`} role="tabpanel">
                {tab === "Table" &&
                    (rows.length ? (
                        <Grid columns={plan.columns} rows={rows} />
                    ) : (
                        <Empty title="No rows">The query ran, and no row fits it.</Empty>
                    ))}
                {(tab === "Chart" || (tab === "Table" && hasRoom)) && chart}
                {tab === "Profile" && <Flame query={query} plan={plan} />}
            </div>
        </>
    );
}
