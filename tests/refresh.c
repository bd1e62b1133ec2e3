/* Keeping up with files a table at a time, and what a change leaves standing. */
#include "tests/support/runner.h"

#include "base/clock.h"
#include "engine/api/outline.h"
#include "engine/project/refresher.h"
#include "engine/source/file_listing.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define BY_CHANNEL "SELECT channel, sum(price) AS p FROM sales GROUP BY 1 ORDER BY 1"

static struct snapshot *take_snapshot(struct reads reads) {
    struct error err;
    struct snapshot *snapshot = project_snapshot(site.project, reads, NULL, &err);
    ck_assert_msg(snapshot, "%s", err.message);
    return snapshot;
}

static bool has_read(const char *table) {
    struct tokens tokens = tokenize(site.arena, table);
    return project_has_read(site.project, TABLES_IN(&tokens));
}

TEST(site_empty, a_query_reads_only_the_tables_that_it_names) {
    put("a.csv", "n\n1\n");
    put("b.csv", "n\n2\n");
    put_json("project.json", "{`tables`: {`a`: {`path`: `a.csv`}, `s.B`: {`path`: `b.csv`}}}");
    site_reopen();
    ck_assert_str_eq(ask("FROM a").csv, "n\n1\n");
    ck_assert(!has_read("b"));
    ck_assert_str_eq(ask("FROM s.\"b\"").csv, "n\n2\n");
    put("b.csv", "n,m\n3,4\n");
    ck_assert_str_eq(ask("FROM a LIMIT 1").csv, "n\n1\n");
    ck_assert(!has_read("b"));
    put("b.csv", "n,k\n5,6\n");
    ck_assert(json_is_true(json_object_get(ask("FROM a LIMIT 1").plan, "cached")));
    ck_assert_has(ask("SELECT column_name FROM information_schema.columns").csv, "\nk\n");
    put("b.csv", "n\n7\n");
    ck_assert_str_eq(ask("FROM s.b").csv, "n\n7\n");
}

TEST(site_empty, every_way_to_name_a_table_finds_it_current) {
    static const char *const asked[] = {"FROM 'sales'",          "FROM 'sa'\n'les'", "FROM E'sale\\x73'",
                                        "FROM `SALES`",          "FROM (DESC)",      "FROM (DESCRIBE sales)",
                                        "FROM (SHOW ALL TABLES)"};
    put_json("project.json", "{`tables`: {`sales`: {`path`: `a.csv`}}}");
    site_reopen();
    for (size_t i = 0; i < COUNT_OF(asked); i++) {
        put("a.csv", text("column_%zu\n1\n", i));
        struct reply reply = ask(asked[i]);
        ck_assert_msg(strstr(reply.csv, text("column_%zu", i)), "%s gave %s", asked[i], reply.csv);
    }
}

static uint64_t version_of(const char *sql) {
    struct arena *arena = arena_new();
    uint64_t version = outline_version_of_sql(outline_take(site.engine, arena, "shop"), sql, strlen(sql));
    arena_free(arena);
    return version;
}

TEST(site_small, an_edit_holds_at_once_though_it_needs_a_new_column_of_another_table) {
    const char *sql = "SELECT max(twice) AS m FROM sales";
    edit("m/model.json", "`day`: ", "`twice`: `2`, `day`: ");
    put_json("acl.json", "{`rules`: [{`users`: [7], `table`: `sales`}, {`users`: [7], `table`: `stores`}]}");
    site.reader.user = 7;
    ck_assert_str_eq(ask(sql).csv, "m\n2\n");

    edit("m/model.json", "`twice`: `2`", "`twice`: `3`, `c`: `stores.city`");
    uint64_t before = version_of(sql);
    ck_assert_str_eq(ask(sql).csv, "m\n2\n");
    put("data/stores.csv", "store,country,city\n0,CH,Bern\n");
    ck_assert_str_eq(ask(sql).csv, "m\n3\n");
    ck_assert_uint_ne(version_of(sql), before);

    put("data/stores.csv", "store,country,city,secret\n0,CH,Bern,1\n");
    put_json("acl.json", "{`rules`: [{`users`: [7], `table`: `stores`, `hide_columns`: [`secret`]}]}");
    ck_assert_int_eq(ask(sql).code, EACCES);
}

TEST(site_small, a_model_answers_though_only_its_fact_table_is_named) {
    ctl("m", "build");
    site_reopen();
    expect("index", BY_CHANNEL);
    put("data/stores.csv", "store,country\n0,CH\n1,DE\n2,CH\n");
    expect("index", BY_CHANNEL " DESC");
    ck_assert(!has_read("stores"));
    expect("source", "SELECT country, count(*) FROM sales JOIN stores USING (store) GROUP BY 1");
}

static int64_t count_through(const struct snapshot *snapshot) {
    struct error err;
    grid count;
    struct db_call call = {.db = snapshot->bound->runner, .arena = site.arena, .err = &err};
    ck_assert_msg(db_query(call, "SELECT count(*) FROM sales", &count), "%s", err.message);
    return cell_integer(count.at[0][0]);
}

TEST(site_small, a_new_file_keeps_duckdb_and_the_bound_models) {
    ctl("m", "build");
    struct snapshot *before = take_snapshot(ALL_TABLES);
    put_rows("data/sales/4.parquet", "FROM 'data/sales/1.parquet' LIMIT 8");
    expect("mixed", BY_CHANNEL);
    struct snapshot *after = take_snapshot(ALL_TABLES);
    ck_assert_ptr_eq(after->bound->binder, before->bound->binder);
    ck_assert_uint_eq(snapshot_bindings_serial(after), snapshot_bindings_serial(before));
    ck_assert_int_eq(count_through(after), 1100);
    ck_assert_int_eq(count_through(before), 1092);
    snapshot_release(before);
    snapshot_release(after);
}

TEST(site_small, a_parquet_file_that_is_overwritten_with_its_time_kept_is_read_anew) {
    sh("touch -d 2020-01-01 data/sales/*");
    expect("source", BY_CHANNEL);
    put_rows("data/sales/1.parquet", "FROM 'data/sales/2.parquet' LIMIT 5");
    sh("touch -d 2020-01-01 data/sales/*");
    expect("source", BY_CHANNEL);
}

TEST(site_empty, a_folders_type_follows_the_folders_that_come_and_go) {
    static const char *const steps[][2] = {
        {"mkdir d/k=2; cp d/k=1/a.csv d/k=2", "BIGINT"},     {"mkdir d/k=x; cp d/k=1/a.csv d/k=x", "VARCHAR"},
        {"mkdir d/k=3; cp d/k=1/a.csv d/k=3", "VARCHAR"},    {"cp d/k=1/a.csv d/k=1/z.csv", "VARCHAR"},
        {"mkdir d/k=1/m; mv d/k=x/a.csv d/k=1/m", "BIGINT"}, {"rm -r d/k=[234]; mv d/k=1 d/k=2024-01-05", "DATE"}};
    put("d/k=1/a.csv", "n\n1\n");
    read_as("d", "");
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        sh("%s", steps[i][0]);
        ck_assert_str_eq(ask("SELECT k FROM t").columns.at[0].type, steps[i][1]);
    }
}

static void change_at_random(void) {
    const char *folder = text("%s/d/%s", site.folder, ONE_OF("a", "b", "a/b", "b/c", "link")),
               *file = text("%s/%s", folder, ONE_OF("1.csv", "2.csv")),
               *other = text("%s/%s", site.folder,
                             ONE_OF("d/a", "d/b", "d/a/b", "away", "d/a/1.csv", "d/b/2.csv", "away.csv"));
    FILE *stream;
    struct error ignored;
    switch (below(8)) {
    case 0:
        folder_make(folder, 0755, &ignored);
        break;
    case 1:
        rename(folder, other);
        break;
    case 2:
        rename(other, below(2) ? folder : file);
        break;
    case 3:
        remove(below(2) ? folder : file);
        break;
    case 4:
        (void)!(below(2) ? link(file, other) : symlink(other, below(2) ? folder : file));
        break;
    default:
        if ((stream = fopen(below(4) ? file : other, "a"))) {
            fputs("1\n", stream);
            fclose(stream);
        }
    }
}

TEST_LOOP(site_empty, a_listing_from_reports_equals_a_fresh_one, 2) {
    struct table_def def = {.path = _i ? "d" : "d/*/*.csv"};
    struct source_context context = {.project_folder = site.folder, .notifier = notifier_open()};
    struct arena *arena = arena_new();
    void *source = files_connector.attach(arena, &(struct attachment){.def = &def, .context = &context});
    size_t most_parts = 0;
    seed_random((uint64_t)setting("SEED", 1));
    put("d/a/1.csv", "n\n");
    for (int step = 0; step < 600; step++) {
        for (size_t changes = 1 + below(3); changes; changes--)
            change_at_random();
        notifier_drain(context.notifier);
        struct listing kept = files_connector.list(source, site.arena, LIST_CHANGES),
                       fresh = files_connector.list(source, site.arena, LIST_WITH_LEFT_OUT);
        ck_assert_msg(text_equal(listing_stamp(site.arena, &kept), listing_stamp(site.arena, &fresh)),
                      "step %d: %zu files, not %zu", step, kept.parts.len, fresh.parts.len);
        most_parts = MAX(most_parts, fresh.parts.len);
    }
    ck_assert_uint_gt(most_parts, 2);
    arena_free(arena);
    notifier_close(context.notifier);
}

TEST(site_small, the_background_reads_a_changed_table_unasked) {
    struct error err;
    struct refresher *refresher = refresher_start(project_workspace(site.project), &err);
    for (int round = 0; round < 2; round++) {
        put("data/stores.csv", text("store,country\n%d,CH\n", round));
        for (double until = clock_seconds() + 60; !has_read("stores") && clock_seconds() < until;)
            clock_sleep(0.05);
        ck_assert(has_read("stores"));
    }
    refresher_stop(refresher);
    ck_assert_str_eq(ask("FROM stores").csv, "store,country\n1,CH\n");
}

static atomic_bool finished;
static atomic_int files_written, answers, wrong_answers;

/* An answer may be ahead of what was written before it was asked, and never behind. */
static void *keep_counting(void *sql) {
    while (!finished) {
        long least = 1092 + 10L * files_written;
        struct answer *answer = site_execute(sql, (struct execution){0});
        const struct spool *csv = answer_bytes(answer, 0, &(struct error){0});
        long count = csv ? strtol(csv->pending.bytes + strlen("n\n"), NULL, 10) : 0;
        wrong_answers += count < least || count % 10 != 2;
        answers++;
        answer_free(answer);
    }
    return NULL;
}

TEST(site_small, readers_stay_current_while_files_definitions_and_builds_change) {
    static const char *const asked[] = {"SELECT count(*) AS n FROM sales",
                                        "SELECT count(*) AS n FROM sales JOIN stores USING (store)",
                                        "/*+ no_index no_cache */ SELECT count(*) AS n FROM sales"};
    pthread_t threads[COUNT_OF(asked)];
    struct error err;
    put_rows("../ten.parquet", "FROM 'data/sales/1.parquet' LIMIT 10");
    ctl("m", "build");
    ck_assert(engine_start_background(site.engine, &err));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, keep_counting, (void *)asked[i]);
    for (int round = 0; round < 12; round++) {
        sh("cp ../ten.parquet ../next; mv ../next data/sales/new%d.parquet", round);
        files_written++;
        if (round % 4 == 0)
            sh("cp data/stores.csv ../next; echo %d,XX >> ../next; mv ../next data/stores.csv", 10 + round);
        else if (round % 4 == 1)
            sh("cp %s ../next; echo >> ../next; mv ../next %s", round == 5 ? "project.json" : "m/model.json",
               round == 5 ? "project.json" : "m/model.json");
        else
            ctl("m", "build");
    }
    finished = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    site_close();
    ck_assert_int_gt(answers, 20);
    ck_assert_int_eq(wrong_answers, 0);
}

TEST(site_small, projects_beyond_the_memory_rest_and_wake_with_what_has_changed) {
    const char *sql = "SELECT country, sum(price) FROM sales JOIN stores USING (store) GROUP BY 1";
    struct error err;
    ctl("m", "build");
    sh("for n in 1 2 3 4 5 6; do cp -r . ../other$n; done");
    site.options.memory = 256 << 20;
    site_reopen();
    expect("index", sql);
    for (int n = 1; n <= 6; n++) {
        ck_assert(project_used_at(site.project) > 0);
        snapshot_release(
            project_snapshot(workspace_project(site.engine->workspace, text("other%d", n)), ALL_TABLES, NULL, &err));
    }
    project_refresh(site.project, NULL);
    project_refresh(site.project, NULL);
    ck_assert(project_used_at(site.project) == 0);
    put_rows("data/sales/late.parquet", "FROM 'data/sales/2.parquet' LIMIT 30");
    expect("mixed", sql);
}
