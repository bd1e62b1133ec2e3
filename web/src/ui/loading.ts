// Hooks for what takes time, and may fail.
import {useCallback, useEffect, useRef, useState} from "preact/hooks";
import {problemOf, type Problem} from "../api/http";

export interface Loaded<T> {
    value?: T; // the last one that came; it stays while the next is loading, and after a failure
    problem?: Problem;
    isLoading: boolean;
    reload: () => void;
}

// Loads again whenever the inputs change, and aborts the request that has become stale.
export function useLoaded<T>(load: (signal: AbortSignal) => Promise<T>, inputs: unknown[]): Loaded<T> {
    const [round, setRound] = useState(0);
    // eslint-disable-next-line react-hooks/exhaustive-deps -- the rule checks the callers' inputs
    const request = useCallback(load, [...inputs, round]);
    const [state, setState] = useState<{value?: T; problem?: Problem; request?: unknown}>({});
    useEffect(() => {
        const controller = new AbortController();
        const {signal} = controller;
        request(signal).then(
            value => signal.aborted || setState({value, request}),
            (cause: unknown) => signal.aborted || setState(({value}) => ({value, problem: problemOf(cause), request})),
        );
        return () => controller.abort();
    }, [request]);
    const reload = useCallback(() => setRound(last => last + 1), []);
    return {value: state.value, problem: state.problem, isLoading: state.request !== request, reload};
}

// It rests while the tab is hidden.
export function usePolling({isLoading, reload}: Loaded<unknown>, ms: number): void {
    useEffect(() => {
        const timer = isLoading ? undefined : setInterval(() => document.hidden || reload(), ms);
        return () => clearInterval(timer);
    }, [isLoading, reload, ms]);
}

export interface Action<Given extends unknown[]> {
    run: (...given: Given) => void;
    isBusy: boolean;
    problem?: Problem;
}

export function useAction<Given extends unknown[]>(act: (...given: Given) => Promise<unknown>): Action<Given> {
    const [state, setState] = useState<{isBusy: boolean; problem?: Problem}>({isBusy: false});
    const run = (...given: Given): void => {
        setState({isBusy: true});
        act(...given).then(
            () => setState({isBusy: false}),
            (cause: unknown) => setState({isBusy: false, problem: problemOf(cause)}),
        );
    };
    return {run, ...state};
}

// The value once it has stood still for so long.
export function useSettled<T>(value: T, ms: number): T {
    const [settled, setSettled] = useState(value);
    useEffect(() => {
        const timer = setTimeout(() => setSettled(value), ms);
        return () => clearTimeout(timer);
    }, [value, ms]);
    return settled;
}

// For a listener that is added once, and must see each render's values.
export function useLatest<T>(value: T): {readonly current: T} {
    const latest = useRef(value);
    latest.current = value;
    return latest;
}

// State that outlasts a reload of the tab, but not a logout.
export function useKept<T>(key: string, initial: T): [T, (value: T) => void] {
    const [value, setValue] = useState(
        () => (JSON.parse(sessionStorage.getItem(key) ?? "null") as T | null) ?? initial,
    );
    const keep = (next: T): void => {
        setValue(next);
        try {
            sessionStorage.setItem(key, JSON.stringify(next));
        } catch {
            sessionStorage.removeItem(key); // it is too large, and an older one would mislead
        }
    };
    return [value, keep];
}
