// Running the editor's query, one at a time.
import {useEffect, useRef, useState} from "preact/hooks";
import {problemOf, type Problem} from "../api/http";
import {ask, type Answer, type Query} from "../api/project";

export type Run =
    | {state: "idle" | "running" | "cancelled"}
    | {state: "failed"; sql: string; problem: Problem}
    | {state: "answered"; query: Query; answer: Answer};

export interface Runner {
    run: Run;
    start: (sql: string, word: (signal: AbortSignal) => Promise<Query>) => void;
    cancel: () => void;
}

export function useRunner(project: string): Runner {
    const [run, setRun] = useState<Run>({state: "idle"});
    const controller = useRef<AbortController>(null);
    useEffect(() => () => controller.current?.abort(), []);
    const start: Runner["start"] = (sql, word) => {
        controller.current?.abort();
        const {signal} = (controller.current = new AbortController());
        setRun({state: "running"});
        word(signal)
            .then(async query => setRun({state: "answered", query, answer: await ask(project, query, signal)}))
            .catch((cause: unknown) => signal.aborted || setRun({state: "failed", sql, problem: problemOf(cause)}));
    };
    const cancel = (): void => {
        controller.current?.abort();
        setRun({state: "cancelled"});
    };
    return {run, start, cancel};
}
