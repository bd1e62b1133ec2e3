/* Random queries give the same answer by every route. QUERIES and SEED set how many, and which. */
#include "tests/support/queries.h"
#include "tests/support/runner.h"

#include <stdio.h>
#include <string.h>

struct counts {
    long asked, answered, by_index, mixed, on_both, native, judged_by_peer, wrong;
    struct db *peers[2]; /* with its optimizer, and without */
};

static void judge(struct counts *counts, struct random_query query, struct reply got, struct reply wanted) {
    const char *wrong = difference(got, wanted, query.ordered, 0);
    /* Where a rewrite fails the source steps in, which would hide it. DuckDB's optimiser has one such fault of its own.
     */
    const char *failed = strstr(got.plan_text, "\"reading ");
    if (!wrong && failed && !strstr(failed, "Failed to bind column reference"))
        wrong = text("%.200s", failed);
    if (wrong)
        printf("%s\n  on %s: %.600s\n", query.sql, engine_of(got), wrong);
    counts->wrong += wrong != NULL;
}

/* Our own route to the source judges the others, so plain DuckDB judges that. Where the two differ, DuckDB decides
 * without the faulty parts of its optimizer (engine/sql/workarounds.h). It lacks our dialect, and its estimates are
 * not ours. */
static void judge_source(struct counts *counts, struct random_query query, struct reply got) {
    if (strstr(query.sql, "approx_"))
        return;
    struct reply plain = peer_on(counts->peers[0], query.sql);
    if (plain.error)
        return;
    counts->judged_by_peer++;
    judge(counts, query, got, difference(got, plain, query.ordered, 0) ? peer_on(counts->peers[1], query.sql) : plain);
}

static void compare_routes(struct counts *counts, struct random_query query) {
    struct reply wanted = ask(text("/*+ no_index */ %s", query.sql));
    counts->asked++;
    if (wanted.error)
        return;
    judge_source(counts, query, wanted);
    struct reply got = ask(text("/*+ no_cache */ %s", query.sql));
    judge(counts, query, got, wanted);
    counts->answered++;
    counts->by_index += text_equal(got.route, "index");
    counts->mixed += text_equal(got.route, "mixed");
    if (!text_equal(got.route, "index"))
        return;
    /* The second time, the other way to read cuboids. */
    struct reply again = ask(text("/*+ no_cache %s */ %s", native_scans(got) ? "no_native" : "", query.sql));
    judge(counts, query, again, wanted);
    counts->native += text_equal(engine_of(got), "native");
    counts->on_both += native_scans(got) != native_scans(again);
}

static struct counts compare_many(struct random_query (*make)(void), long count, uint64_t seed) {
    struct counts counts = {.peers = {peer_open(NULL, true), peer_open(NULL, false)}};
    struct arena *lasting = site.arena;
    seed_random(seed);
    while (counts.asked < count) {
        site.arena = arena_new();
        struct random_query query = make();
        compare_routes(&counts, query);
        if (below(3) == 0)
            compare_routes(&counts, with_other_constants(query));
        arena_free(site.arena);
    }
    site.arena = lasting;
    db_close(counts.peers[0]);
    db_close(counts.peers[1]);
    printf("%ld random queries: %ld valid, %ld judged by plain DuckDB, %ld by index, %ld mixed, %ld on both engines, "
           "%ld wholly native\n",
           counts.asked, counts.answered, counts.judged_by_peer, counts.by_index, counts.mixed, counts.on_both,
           counts.native);
    fflush(stdout);
    ck_assert_int_eq(counts.wrong, 0);
    ck_assert_int_gt(counts.answered, counts.asked * 9 / 10);
    ck_assert_int_gt(counts.judged_by_peer, counts.answered * 8 / 10);
    return counts;
}

TEST(site_built_shop, indexes_agree_with_the_source) {
    struct counts counts = compare_many(random_query, setting("QUERIES", 600), (uint64_t)setting("SEED", 1));
    ck_assert_int_gt(counts.by_index, counts.answered / 2);
    ck_assert_int_gt(counts.on_both, counts.answered / 2);
}

TEST(site_built_shop, formulas_subtotals_and_windows_agree_with_the_source) {
    struct counts counts =
        compare_many(random_report, setting("QUERIES", 600) / 2, (uint64_t)setting("SEED", 1) + 4000);
    ck_assert_int_gt(counts.native, counts.answered * 6 / 10);
}

TEST(site_built_shop, split_and_correlated_queries_agree_with_the_source) {
    struct counts counts =
        compare_many(random_intricate_query, setting("QUERIES", 600) / 4, (uint64_t)setting("SEED", 1) + 2000);
    ck_assert_int_gt(counts.by_index, counts.answered / 3);
}

TEST(site_shop, half_outdated_indexes_agree_with_the_source) {
    sh("$C build .");
    put_rows("data/sales/part=2024-03/late.parquet",
             "SELECT * EXCLUDE (part) FROM 'data/sales/*/*.parquet' WHERE id % 40 = 0");
    sh("rm -r data/sales/part=2024-05");
    ctl("orders", "drop index=by_basket segment=2024-02");
    ctl("audience", "build segment=2024-01");
    struct counts counts = compare_many(random_query, setting("QUERIES", 600) / 4, (uint64_t)setting("SEED", 1) + 1000);
    ck_assert_int_gt(counts.mixed, counts.answered / 3);
}

/* The same seed gives the same queries again. */
TEST(site_shop, tuned_indexes_agree_with_the_source) {
    long count = setting("QUERIES", 600) / 20;
    uint64_t seed = (uint64_t)setting("SEED", 1) + 3000;
    struct random_query (*const makers[])(void) = {random_query, random_intricate_query};
    sh("rm -r audience matched tagged orders/indexes.json");
    for (size_t kind = 0; kind < COUNT_OF(makers); kind++) {
        seed_random(seed);
        for (long i = 0; i < count; i++) {
            struct random_query query = makers[kind]();
            put(text("saved/%zu-%ld.sql", kind, i), query.sql);
            if (below(3) == 0)
                with_other_constants(query);
        }
    }
    edit("project.json", "`tables`", "`settings`: {`tune_budget_mb`: 50}, `tables`");
    sh("$C tune . && $C build .");
    site_reopen();
    for (size_t kind = 0; kind < COUNT_OF(makers); kind++) {
        struct counts counts = compare_many(makers[kind], count, seed);
        ck_assert_int_gt(counts.by_index, counts.answered / 3);
    }
}
