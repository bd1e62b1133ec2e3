import * as Plot from "@observablehq/plot";
import type {VNode} from "preact";
import {useEffect, useLayoutEffect, useRef, useState} from "preact/hooks";

export const COLORS = Array.from({length: 8}, (_, i) => `var(--series-${i})`);

// A plot as wide as its place. It is drawn again when `options` is another function.
export function Figure({label, options}: {label: string; options: (width: number) => Plot.PlotOptions}): VNode {
    const host = useRef<HTMLDivElement>(null);
    const [width, setWidth] = useState(0);
    useLayoutEffect(() => {
        const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry?.contentRect.width ?? 0)));
        if (host.current) observer.observe(host.current);
        return () => observer.disconnect();
    }, []);
    useEffect(() => {
        if (!width) return;
        const plot = Plot.plot({width, ...options(width)});
        plot.querySelector("style")?.remove(); // the content policy forbids it; results.css stands in
        host.current?.replaceChildren(plot);
    }, [options, width]);
    return <div ref={host} class="figure" role="img" aria-label={label} />;
}

export function Legend({names, colors = COLORS}: {names: string[]; colors?: string[]}): VNode {
    return (
        <div class="legend">
            {names.map((name, i) => (
                <span key={name}>
                    <i style={{background: colors[i]}} />
                    {name}
                </span>
            ))}
        </div>
    );
}
