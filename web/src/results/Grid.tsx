// A result's rows. Only those in view are in the page.
import {elementScroll, observeElementOffset, observeElementRect, Virtualizer} from "@tanstack/virtual-core";
import type {VNode} from "preact";
import {useId, useLayoutEffect, useMemo, useReducer, useRef, useState} from "preact/hooks";
import type {Column, Row} from "../api/project";
import {isNumber} from "../api/sql";
import {cellFormat, sum} from "../ui/format";

const ROW_HEIGHT = 30;
const PAGE = 15;
const COLLATOR = new Intl.Collator();

interface Order {
    column: number;
    sign: 1 | -1;
}

const SECONDS: Record<string, number> = {year: 360 * 86400, month: 30 * 86400, day: 86400}; // as DuckDB compares them
const ENDS: Record<string, number> = {"-inf": -Infinity, inf: Infinity, nan: Infinity, "-nan": Infinity};

function secondsIn(interval: string): number {
    const [, sign, hours = 0, minutes = 0, seconds = 0] = /(-?)(\d+):(\d+):([\d.]+)/.exec(interval) ?? [];
    const days = [...interval.matchAll(/(-?\d+) (year|month|day)/g)].map(
        ([, count, unit = ""]) => Number(count) * (SECONDS[unit] ?? 0),
    );
    return sum(days) + (sign ? -1 : 1) * (3600 * Number(hours) + 60 * Number(minutes) + Number(seconds));
}

function comparison(type: string): (a: string, b: string) => number {
    const plainly = <T,>(a: T, b: T): number => Number(a > b) - Number(a < b);
    const value = (text: string): number => ENDS[text] ?? Number(text);
    if (type === "INTERVAL") return (a, b) => secondsIn(a) - secondsIn(b);
    // Long numbers that are one as floats differ in their digits.
    if (isNumber(type)) return (a, b) => plainly(value(a), value(b)) || plainly(a, b) * Math.sign(value(a) || 1);
    return type === "VARCHAR" ? COLLATOR.compare : plainly;
}

function sorted(rows: Row[], columns: Column[], {column, sign}: Order): Row[] {
    const compare = comparison(columns[column]?.type ?? "");
    return rows.toSorted((left, right) => {
        const [a = null, b = null] = [left[column], right[column]];
        return a === null || b === null ? Number(a === null) - Number(b === null) : sign * compare(a, b);
    });
}

function useVirtualRows(
    scroller: {current: HTMLDivElement | null},
    count: number,
): Virtualizer<HTMLDivElement, Element> {
    const [, redraw] = useReducer((round: number) => round + 1, 0);
    const [options] = useState(() => ({
        getScrollElement: () => scroller.current,
        estimateSize: () => ROW_HEIGHT,
        onChange: () => redraw(0),
        overscan: 8,
        paddingStart: ROW_HEIGHT,
        scrollPaddingStart: ROW_HEIGHT,
        observeElementRect,
        observeElementOffset,
        scrollToFn: elementScroll,
    }));
    const [virtualizer] = useState(() => new Virtualizer<HTMLDivElement, Element>({...options, count}));
    virtualizer.setOptions({...options, count});
    useLayoutEffect(() => virtualizer._didMount(), [virtualizer]);
    useLayoutEffect(() => virtualizer._willUpdate());
    return virtualizer;
}

interface Props {
    columns: Column[];
    rows: Row[];
    keyCount?: number; // the first so many columns name a row
    onDrill?: (row: Row) => void;
}

export function Grid({columns, rows, keyCount = 0, onDrill}: Props): VNode {
    const scroller = useRef<HTMLDivElement>(null);
    const id = useId();
    const [order, setOrder] = useState<Order>();
    const [[atRow, atColumn], setPlace] = useState<[number, number]>([0, 0]);
    const shown = useMemo(() => (order ? sorted(rows, columns, order) : rows), [rows, columns, order]);
    const formats = useMemo(() => columns.map((column, i) => cellFormat(column, i < keyCount)), [columns, keyCount]);
    const widths = useMemo(() => {
        const sample = [...rows.slice(0, 200), ...rows.slice(-20)];
        const letters = columns.map(({name}, i) =>
            Math.max(name.length + 2, ...sample.map(row => formats[i]?.(row[i] ?? null).length ?? 0)),
        );
        return letters.map(most => `${Math.min(Math.max(most * 8 + 26, 72), 440)}px`).join(" ");
    }, [rows, columns, formats]);
    const virtualizer = useVirtualRows(scroller, shown.length);
    const align = (i: number): string => (isNumber(columns[i]?.type ?? "") ? "number" : "");

    const sortBy = (column: number): void => {
        if (order?.column !== column) setOrder({column, sign: 1});
        else setOrder(order.sign > 0 ? {column, sign: -1} : undefined);
    };
    const onKeyDown = (event: KeyboardEvent): void => {
        const moves: Record<string, [number, number]> = {
            ArrowUp: [-1, 0],
            ArrowDown: [1, 0],
            ArrowLeft: [0, -1],
            ArrowRight: [0, 1],
            PageUp: [-PAGE, 0],
            PageDown: [PAGE, 0],
            Home: [-Infinity, 0],
            End: [Infinity, 0],
        };
        const move = moves[event.key];
        const row = shown[atRow];
        if (event.target !== scroller.current || !row || event.ctrlKey || event.metaKey) return;
        if (event.key === "Enter") onDrill?.(row);
        if (event.key === "s") sortBy(atColumn);
        if (!move) return;
        event.preventDefault();
        const within = (value: number, length: number): number => Math.max(0, Math.min(value, length - 1));
        const place: [number, number] = [
            within(atRow + move[0], shown.length),
            within(atColumn + move[1], columns.length),
        ];
        setPlace(place);
        virtualizer.scrollToIndex(place[0]);
        if (move[1])
            scroller.current?.firstElementChild?.firstElementChild?.children[place[1]]?.scrollIntoView({
                block: "nearest",
                inline: "nearest",
            });
    };
    const onCopy = (event: ClipboardEvent): void => {
        if (getSelection()?.toString()) return;
        event.clipboardData?.setData("text/plain", shown[atRow]?.[atColumn] ?? "");
        event.preventDefault();
    };
    return (
        <div
            ref={scroller}
            class="grid"
            role="grid"
            aria-label="Rows"
            aria-rowcount={shown.length + 1}
            aria-activedescendant={id}
            tabIndex={0}
            onKeyDown={onKeyDown}
            onCopy={onCopy}
        >
            <div style={{height: `${virtualizer.getTotalSize()}px`, "--widths": widths}}>
                <div role="row" class="head">
                    {columns.map(({name, type}, i) => (
                        <div
                            key={i}
                            role="columnheader"
                            class={align(i)}
                            title={`${name}: ${type}`}
                            onClick={() => sortBy(i)}
                            aria-sort={order?.column === i ? (order.sign > 0 ? "ascending" : "descending") : undefined}
                        >
                            {name}
                        </div>
                    ))}
                </div>
                {virtualizer.getVirtualItems().map(({index, start}) => (
                    <div key={index} role="row" aria-rowindex={index + 2} style={{top: `${start}px`}}>
                        {shown[index]?.map((cell, i, row) => {
                            const isHere = index === atRow && i === atColumn;
                            const drills = onDrill && i < keyCount;
                            return (
                                <div
                                    key={i}
                                    role="gridcell"
                                    id={isHere ? id : undefined}
                                    title={cell?.slice(0, 2000)}
                                    class={`${align(i)} ${cell === null ? "null" : ""} ${isHere ? "here" : ""} ${drills ? "drills" : ""}`}
                                    onClick={() => {
                                        setPlace([index, i]);
                                        if (drills) onDrill(row);
                                    }}
                                >
                                    {formats[i]?.(cell)}
                                </div>
                            );
                        })}
                    </div>
                ))}
            </div>
        </div>
    );
}
