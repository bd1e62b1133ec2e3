import {autocompletion, closeBrackets, closeCompletion, acceptCompletion} from "@codemirror/autocomplete";
import {defaultKeymap, history, historyKeymap} from "@codemirror/commands";
import {bracketMatching, HighlightStyle, syntaxHighlighting} from "@codemirror/language";
import {setDiagnostics, type Diagnostic} from "@codemirror/lint";
import {Compartment, EditorState, type Extension, type Text, type Transaction} from "@codemirror/state";
import {EditorView, keymap, lineNumbers, placeholder} from "@codemirror/view";
import {tags} from "@lezer/highlight";
import type {VNode} from "preact";
import {useEffect, useLayoutEffect, useRef, useState} from "preact/hooks";
import type {Problem} from "../api/http";
import {useLatest} from "./loading";

const LOOK = [
    EditorView.theme({
        "&": {height: "100%", color: "var(--text)", fontSize: "13px"},
        "&.cm-focused": {outline: "none"},
        ".cm-scroller": {fontFamily: "var(--mono)", lineHeight: "1.6"},
        ".cm-content": {padding: "10px 0", caretColor: "var(--text)"},
        ".cm-gutters": {background: "var(--surface)", color: "var(--muted)", border: "none", paddingInline: "6px"},
        ".cm-placeholder": {color: "var(--muted)"},
        ".cm-tooltip": {background: "var(--surface)", border: "1px solid var(--line)", borderRadius: "6px"},
        ".cm-tooltip-autocomplete ul li[aria-selected]": {background: "var(--accent-soft)", color: "var(--text)"},
        ".cm-completionDetail": {color: "var(--muted)", fontStyle: "normal"},
    }),
    syntaxHighlighting(
        HighlightStyle.define([
            {tag: [tags.keyword, tags.propertyName, tags.typeName], color: "var(--accent)"},
            {tag: tags.string, color: "var(--good)"},
            {tag: [tags.number, tags.bool, tags.null], color: "var(--fair)"},
            {tag: tags.comment, color: "var(--muted)"},
        ]),
    ),
];

// The server counts characters; the editor counts UTF-16 units.
function marksOf(text: Text, problem?: Problem): Diagnostic[] {
    if (!problem?.line || problem.line > text.lines) return [];
    const line = text.line(problem.line);
    const start = [...line.text].slice(0, (problem.column ?? 1) - 1).join("").length;
    const word = /^("[^"]*"|[\p{L}\d_.]+|.?)/u.exec(line.text.slice(start))?.[0] ?? "";
    const message = [problem.message, problem.hint].filter(Boolean).join("\n");
    return [{from: line.from + start, to: line.from + start + word.length, severity: "error", message}];
}

const lineEndOf = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");

// Left to type over coloured text, the browser would carry the colour on in an inline style.
const TYPING_OVER = EditorView.domEventHandlers({
    beforeinput({inputType, data}, view) {
        const {from, to} = view.state.selection.main;
        if (inputType !== "insertText" || data === null || from === to) return false;
        const typing = (): Transaction =>
            view.state.update(view.state.replaceSelection(data), {userEvent: "input.type"});
        if (!view.state.facet(EditorView.inputHandler).some(handle => handle(view, from, to, data, typing)))
            view.dispatch(typing());
        return true;
    },
});

interface Props {
    label: string;
    text: string;
    language: Extension;
    problem?: Problem;
    prompt?: string;
    onChange: (text: string) => void;
}

// It lives in a shadow root, where its styles need no <style> element, which the content policy forbids.
export function Editor({label, text, language, problem, prompt = "", onChange}: Props): VNode {
    const host = useRef<HTMLDivElement>(null);
    const view = useRef<EditorView>(null);
    const [languageSlot] = useState(() => new Compartment());
    const latest = useLatest({label, text, prompt, onChange});
    const typed = useRef(text);
    useLayoutEffect(() => {
        const root = host.current?.attachShadow({mode: "open", delegatesFocus: true});
        const {label, text, prompt} = latest.current;
        const extensions = [
            LOOK,
            TYPING_OVER,
            EditorView.lineWrapping,
            lineNumbers(),
            history(),
            bracketMatching(),
            closeBrackets(),
            autocompletion({icons: false}),
            placeholder(prompt),
            languageSlot.of([]),
            keymap.of([
                {key: "Tab", run: acceptCompletion},
                {key: "Mod-Enter", run: closeCompletion},
                ...defaultKeymap.filter(({key}) => key !== "Mod-Enter"),
                ...historyKeymap,
            ]),
            EditorView.contentAttributes.of({"aria-label": label}),
            EditorView.updateListener.of(({docChanged, state, transactions}) => {
                if (docChanged && !transactions.some(each => each.isUserEvent("load")))
                    latest.current.onChange(
                        (typed.current = state.doc.sliceString(0, undefined, lineEndOf(typed.current))),
                    );
            }),
        ];
        const own = (view.current = new EditorView({
            root,
            parent: root,
            state: EditorState.create({doc: text, extensions}),
        }));
        return () => own.destroy();
    }, [languageSlot, latest]);
    useLayoutEffect(() => {
        if (text !== typed.current)
            view.current?.dispatch({
                changes: {from: 0, to: view.current.state.doc.length, insert: (typed.current = text)},
                userEvent: "load",
            });
    }, [text]);
    useEffect(() => view.current?.dispatch({effects: languageSlot.reconfigure(language)}), [languageSlot, language]);
    useEffect(
        () => view.current?.dispatch(setDiagnostics(view.current.state, marksOf(view.current.state.doc, problem))),
        [problem],
    );
    return <div ref={host} class="editor" />;
}
