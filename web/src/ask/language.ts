import type {Completion, CompletionSource} from "@codemirror/autocomplete";
import {PostgreSQL, sql, SQLDialect, type SQLNamespace} from "@codemirror/lang-sql";
import type {Extension} from "@codemirror/state";
import type {Table} from "../api/project";
import {KEYWORDS, spelled} from "../api/sql";

const FUNCTIONS =
    "count sum avg min max median quantile_cont approx_count_distinct round coalesce date_trunc strftime measure";
const DUCKDB = SQLDialect.define({
    ...PostgreSQL.spec,
    keywords: KEYWORDS,
    builtin: FUNCTIONS,
    caseInsensitiveIdentifiers: true,
    doubleDollarQuotedStrings: false,
});

const named = (name: string, type: string, detail?: string): Completion => ({
    label: name,
    apply: spelled(name),
    type,
    detail,
    boost: 1,
});
const columnsOf = (table: Table): Completion[] =>
    table.columns.map(({name, type}) => named(name, "property", type.toLowerCase()));
const measuresOf = (table: Table): Completion[] =>
    table.measures.map(({name}) => ({label: name, apply: `MEASURE(${spelled(name)})`, detail: "measure"}));

// The library completes a column only after its table's name. This offers those of each table that the text names.
function bareColumns(tables: Table[]): CompletionSource {
    return context => {
        const word = context.matchBefore(/[\p{L}\d_.'"$]*/u);
        if (!word || /[.'"$]/.test(word.text) || (!word.text && !context.explicit)) return null;
        const text = context.state.doc.toString().toLowerCase();
        const used = tables.filter(
            table => text.includes(table.name.toLowerCase()) && (table.kind !== "model" || text.includes("models")),
        );
        const options = (used.length ? used : tables).flatMap(table => [
            ...columnsOf(table),
            ...(used.length ? measuresOf(table) : []),
        ]);
        return {from: word.from, options, validFor: /^[\p{L}\d_]*$/u};
    };
}

export function sqlLanguage(tables: Table[]): Extension {
    const escaped = (name: string): string => name.replaceAll(".", "\\.");
    const schema: Record<string, SQLNamespace> = Object.fromEntries(
        tables.map(table => [
            [table.schema ?? [], table.name].flat().map(escaped).join("."),
            {self: named(table.name, "type", table.kind), children: columnsOf(table)},
        ]),
    );
    return [
        sql({dialect: DUCKDB, schema, upperCaseKeywords: true}),
        DUCKDB.language.data.of({autocomplete: bareColumns(tables)}),
    ];
}
