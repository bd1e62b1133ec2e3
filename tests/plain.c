/* What is parsed, typed and bound without DuckDB is as DuckDB would have it. */
#include "tests/support/queries.h"
#include "tests/support/runner.h"

#include "engine/plan/plan.h"
#include "engine/sql/print.h"
#include "engine/sql/token.h"
#include "engine/sql/types.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

struct bench {
    struct snapshot *snapshot;
    struct error err;
    long asked, parsed, described, wrong;
};

static struct db_call call_on(struct bench *bench) {
    if (!bench->snapshot)
        bench->snapshot = project_snapshot(site.project, ALL_TABLES, NULL, &bench->err);
    return (struct db_call){.db = bench->snapshot->bound->binder, .arena = site.arena, .err = &bench->err};
}

static const char *sorted_list(strings names) {
    texts_sort(names);
    return text_join(site.arena, names, " ");
}

static const char *account_of(struct db_call call, const struct parsed_statement *parsed) {
    struct buf account = {.arena = site.arena};
    strings tables = {0}, functions = {0};
    queries all = query_all(site.arena, parsed->tree);
    buf_printf(&account, "%s\n", print_query(site.arena, parsed->tree));
    EACH (query, all) {
        buf_printf(&account, "read as %d\n", (*query)->reading);
        EACH (item, (*query)->items)
            if (!(*item)->alias && (*item)->kind != EXPR_STAR)
                buf_printf(&account, "%s\n", parse_column_name(call, *item));
    }
    EACH (table, parsed->mentions.tables)
        if (!texts_contain(tables, table->name))
            PUSH(site.arena, tables, table->name);
    EACH (function, parsed->mentions.functions)
        if (isalpha((unsigned char)**function))
            PUSH(site.arena, functions, *function);
    buf_printf(&account, "%s; %s; %d", sorted_list(tables), sorted_list(functions), parsed->mentions.varies);
    return account.bytes;
}

static const char *listed(columns list) {
    struct buf out = {.arena = site.arena};
    EACH (column, list)
        buf_printf(&out, "%s: %s\n", column->name, column->type);
    return out.bytes;
}

static const char *disagreement(struct bench *bench, const char *sql) {
    struct db_call call = call_on(bench);
    struct parsed_statement ours, theirs;
    columns our_columns, their_columns;
    if (!parse_quickly(site.arena, sql, &ours))
        return NULL;
    bench->parsed++;
    if (!parse_by_duckdb(call, sql, &theirs) || !theirs.tree)
        return bench->err.message;
    const char *got = account_of(call, &ours), *wanted = account_of(call, &theirs);
    size_t same = 0;
    while (got[same] && got[same] == wanted[same])
        same++;
    same -= MIN(same, 60);
    if (!text_equal(got, wanted))
        return text("ours:   %.200s\ntheirs: %.200s", got + same, wanted + same);
    if (!describe_plainly(call, bench->snapshot->bound, ours.tree, &our_columns))
        return NULL;
    bench->described++;
    if (!db_describe(call, sql, &their_columns))
        return bench->err.message;
    return columns_equal(our_columns, their_columns) ? NULL
                                                     : text("%s\n%s", listed(our_columns), listed(their_columns));
}

static void compare(struct bench *bench, const char *sql) {
    const char *wrong = disagreement(bench, sql);
    if (wrong)
        printf("%s\n%s\n", sql, wrong);
    fflush(stdout);
    bench->asked++;
    bench->wrong += wrong != NULL;
}

/* Most of these are mistakes, which must be left to DuckDB. */
static const char *with_a_slip(const char *sql) {
    struct tokens tokens = tokenize(site.arena, sql);
    const struct token *at = &tokens.list.at[below(tokens.list.len)], *other = &tokens.list.at[below(tokens.list.len)];
    const char *instead =
        ONE_OF("", "-", "NOT", "(", ")", ",", "*", "NULL", "1", "0", "'a'", "qty", "QTY", "x1", "k0", "ts", "year",
               "count(*)", "rank() OVER ()", "DISTINCT", "ALL", "true", "first", "\"a b\"", "=", "::", ".", "s.*");
    return text("%.*s%s%s", (int)(at->start - sql), sql,
                below(3) ? instead : text("%.*s ", (int)other->length, other->start),
                at->start + (below(3) ? at->length : 0));
}

TEST(site_built_shop, random_queries_are_read_as_duckdb_reads_them) {
    struct random_query (*const makers[])(void) = {random_query, random_report, random_report, random_intricate_query};
    struct bench whole = {0}, slipped = {0};
    struct arena *lasting = site.arena;
    seed_random((uint64_t)setting("SEED", 1));
    while (whole.asked < setting("QUERIES", 600)) {
        site.arena = arena_new();
        const char *sql = makers[below(COUNT_OF(makers))]().sql;
        compare(&whole, sql);
        for (int i = 0; i < 6; i++)
            compare(&slipped, with_a_slip(sql));
        arena_free(site.arena);
    }
    site.arena = lasting;
    ck_assert_int_eq(whole.wrong + slipped.wrong, 0);
    ck_assert_int_gt(whole.parsed, whole.asked * 7 / 10);
    ck_assert_int_gt(whole.described, whole.asked / 2);
    ck_assert_int_gt(slipped.described, 0);
    snapshot_release(whole.snapshot);
    snapshot_release(slipped.snapshot);
}

TEST(site_built_shop, awkward_spellings_are_read_as_duckdb_reads_them) {
    static const char *const items[] = {"1<-2",
                                        "1*-2",
                                        "1--2\n",
                                        "- -1",
                                        "-(1)",
                                        "-1::INT",
                                        "2147483647",
                                        "2147483648",
                                        "-2147483648",
                                        "-2147483647",
                                        "0.50",
                                        "-0.0",
                                        "1.",
                                        ".5",
                                        "1e2",
                                        "1E-3",
                                        "1e400",
                                        "1_000",
                                        "0x1F",
                                        "1a",
                                        "007",
                                        "123456789012345678",
                                        "1234567890123456789",
                                        "1 = 1 = true",
                                        "NOT 1 = 2",
                                        "NOT (1 < 2)",
                                        "NOT NOT true",
                                        "NOT 1 IS DISTINCT FROM 2",
                                        "1 != 2",
                                        "1 == 2",
                                        "1 < > 2",
                                        "1 %-2",
                                        "7 // 2",
                                        "2 ** 3",
                                        "'a' 'b'",
                                        "'a'\n'b'",
                                        "'it''s'",
                                        "'a' || 1 + 2",
                                        "1 IN (SELECT 1)",
                                        "1 IN ((SELECT 1))",
                                        "1 NOT IN (SELECT 1 UNION ALL SELECT 2)",
                                        "((SELECT 1))",
                                        "(1, 2)",
                                        "CASE 1 WHEN 2 THEN 3 END",
                                        "1 BETWEEN 0 AND 2 AND true",
                                        "'a' NOT ILIKE 'b'",
                                        "'a' LIKE 'b' ESCAPE 'c'",
                                        "INTERVAL 1 YEAR",
                                        "INTERVAL '2' months",
                                        "INTERVAL 3 WEEK",
                                        "INTERVAL 4 DAY",
                                        "INTERVAL 5 HOUR",
                                        "INTERVAL 6 MINUTE",
                                        "INTERVAL 7 SECOND",
                                        "INTERVAL '8 days'",
                                        "DATE '2024-01-01'",
                                        "TIMESTAMP '2024-01-01'",
                                        "date(ts)",
                                        "current_date",
                                        "extract(YEAR FROM ts)",
                                        "extract(week FROM ts)",
                                        "extract(dow FROM ts)",
                                        "YEAR(ts)",
                                        "\"year\"(ts)",
                                        "if(true, 1, 2)",
                                        "ifnull(1, 2)",
                                        "nullif(qty, 2)",
                                        "coalesce(qty)",
                                        "count()",
                                        "count(DISTINCT *)",
                                        "count(*) OVER ()",
                                        "sum(qty) FILTER (qty > 1)",
                                        "qty::DOUBLE PRECISION",
                                        "qty::DECIMAL",
                                        "qty::DECIMAL(5)",
                                        "qty::DECIMAL(5, 6)",
                                        "qty::TEXT",
                                        "qty::INT[]",
                                        "CAST(qty AS BOOLEAN)",
                                        "ts::TIMESTAMP WITH TIME ZONE",
                                        "QTY",
                                        "sales.qty",
                                        "\"qty\" + 1",
                                        "main.sales.qty",
                                        "qty year",
                                        "qty AS select",
                                        "qty AS \"\"",
                                        "é",
                                        "abs(sales.QTY)",
                                        "row_number(qty) OVER ()",
                                        "lag() OVER ()",
                                        "abs(qty) OVER ()",
                                        "first(qty) OVER ()",
                                        "sum(DISTINCT qty) OVER ()",
                                        "sum(qty) OVER (RANGE 1 PRECEDING)",
                                        "sum(qty) OVER (ORDER BY qty RANGE 1 PRECEDING)",
                                        "sum(qty) OVER (ROWS 1 FOLLOWING)",
                                        "sum(qty) OVER (ROWS CURRENT ROW)",
                                        "sum(qty) OVER (ROWS 1.5 PRECEDING)",
                                        "abs(DISTINCT qty)",
                                        "abs(qty) FILTER (WHERE true)",
                                        "qty + NULL",
                                        "NULL",
                                        "sum(sum(qty))",
                                        "grouping(qty)",
                                        "qty AS a, a + 1",
                                        "random()",
                                        "unnest(range(2))",
                                        "sales",
                                        "rowid"};
    static const char *const endings[] = {"GROUP BY qty, qty",
                                          "GROUP BY qty, QTY",
                                          "GROUP BY (qty)",
                                          "GROUP BY (qty, id)",
                                          "GROUP BY ()",
                                          "GROUP BY 1, 1",
                                          "GROUP BY 2",
                                          "GROUP BY ROLLUP (qty, (id, ts)), CUBE (price, weight, qty)",
                                          "GROUP BY GROUPING SETS (qty, (id, qty), ())",
                                          "GROUP BY GROUPING SETS ((qty) + 1)",
                                          "GROUP BY ROLLUP ((qty))",
                                          "GROUP BY qty + 0",
                                          "GROUP BY ALL",
                                          "ORDER BY ALL DESC",
                                          "ORDER BY 0",
                                          "ORDER BY 2",
                                          "ORDER BY 'a'",
                                          "ORDER BY nulls first",
                                          "LIMIT 1 OFFSET 2",
                                          "OFFSET 2 LIMIT 1",
                                          "LIMIT 1 %",
                                          "LIMIT -1",
                                          "LIMIT 1.5",
                                          "UNION SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 ORDER BY 1",
                                          "UNION ALL SELECT qty FROM sales ORDER BY 2",
                                          ", sales",
                                          "x, sales x",
                                          "x(a)",
                                          "NATURAL JOIN stores",
                                          "FULL OUTER JOIN stores USING (store_id)",
                                          "JOIN stores",
                                          "SEMI JOIN stores ON true",
                                          "JOIN stores ON count(*) > 1",
                                          "WHERE qty",
                                          "HAVING qty > 1",
                                          "QUALIFY qty > 1",
                                          "USING SAMPLE 1",
                                          "WHERE id.a = 1"};
    struct bench bench = {0};
    for (size_t i = 0; i < COUNT_OF(items); i++)
        compare(&bench, text("SELECT %s FROM sales", items[i]));
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        compare(&bench, text("SELECT qty FROM sales %s", endings[i]));
    compare(&bench, "WITH a AS (SELECT nothing), b AS (SELECT 1) SELECT * FROM b");
    compare(&bench, "WITH sales AS (SELECT qty, qty FROM sales), b (x) AS (SELECT 1) SELECT * FROM sales, b");
    ck_assert_int_eq(bench.wrong, 0);
    ck_assert_int_gt(bench.described, 50);
    snapshot_release(bench.snapshot);
}

TEST(site_built_shop, the_rules_give_duckdbs_types) {
    static const char *const types[] = {"TINYINT",      "INTEGER",        "BIGINT",    "HUGEINT",       "UBIGINT",
                                        "DECIMAL(9,2)", "DECIMAL(38,10)", "FLOAT",     "DOUBLE",        "VARCHAR",
                                        "BOOLEAN",      "DATE",           "TIMESTAMP", TYPE_TIMESTAMPTZ};
    static const char *const literals[] = {"1", "3000000000", "0.5", "1e1", "'2024-01-01'"};
    static const char *const forms[] = {"$ + $",
                                        "$ * $",
                                        "$ / $",
                                        "$ < $",
                                        "$ IN ($, 1)",
                                        "$ AND $",
                                        "$ LIKE $",
                                        "nullif($, $)",
                                        "coalesce($, $)",
                                        "round($, $)",
                                        "sum($) FILTER (WHERE $)",
                                        "avg($) OVER (ORDER BY $)",
                                        "max($) + count($)",
                                        "lag($) OVER (PARTITION BY $)",
                                        "$::DATE = $::DOUBLE"};
    struct bench bench = {0};
    exprs operands = {0};
    call_on(&bench);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        PUSH(site.arena, operands, expr_column(site.arena, 0, text("c%zu", i), types[i]));
    for (size_t i = 0; i < COUNT_OF(literals); i++)
        PUSH(site.arena, operands, parse_form(site.arena, expr_sql(site.arena, literals[i])));
    size_t count = operands.len, stride = (size_t)setting("STRIDE", 1);
    for (size_t i = 0; i < COUNT_OF(forms) * count * count; i += stride) {
        struct expr *expr = parse_form(site.arena, FORM(site.arena, forms[i / count / count],
                                                        operands.at[i / count % count], operands.at[i % count]));
        struct typing *typing = bench.snapshot->bound->typing;
        const char *got = typing_of(typing, site.arena, expr), *wanted = typing_ask(typing, site.arena, expr);
        ck_assert_msg(text_equal(got, wanted), "%s is %s, not %s", expr_key(site.arena, expr, NULL), wanted, got);
    }
    snapshot_release(bench.snapshot);
}
