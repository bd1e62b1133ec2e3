/* From bare TPC-DS files and saved reports to answers: init, tune and build, with no hand on the definitions. */
#include "bench/bench.h"

#include <math.h>
#include <string.h>

#define WORKSPACE WORK_FOLDER "/tuned"
#define PROJECT WORKSPACE "/retail"
#define FLOAT_TOLERANCE 1e-9
enum { LATER_ROUNDS = 3 };

struct report {
    const char *name, *sql;
};
typedef VEC(struct report) reports;

const char *tpcds_folder(double scale) {
    return text(WORK_FOLDER "/tpcds-%g", scale);
}

/* Each follows a blank line and a comment with its name. */
static reports read_reports(void) {
    static const char start[] = "\n\n-- ";
    reports list = {0};
    for (const char *at = strstr(slurp(SOURCE_FOLDER "/bench/tune/reports.sql"), start), *end; at; at = end) {
        const char *name = at + strlen(start), *sql = strchr(name, '\n');
        end = strstr(sql, start);
        PUSH(scratch, list,
             (struct report){.name = arena_slice(scratch, name, (size_t)(sql - name)),
                             .sql = end ? arena_slice(scratch, sql, (size_t)(end - sql)) : sql});
    }
    return list;
}

static bool are_close(const char *got, const char *wanted) {
    char *end;
    double a = strtod(got, &end), b = strtod(wanted, NULL);
    return text_equal(got, wanted) || (!*end && fabs(a - b) <= FLOAT_TOLERANCE * fabs(b));
}

/* Every report orders its rows fully. DuckDB puts quotes around more values than it must. */
static void check_same_cells(const char *name, const char *got, const char *wanted) {
    strings a = text_split(scratch, got, ",\"\n"), b = text_split(scratch, wanted, ",\"\n");
    bool same = a.len == b.len;
    for (size_t i = 0; same && i < a.len; i++)
        same = are_close(a.at[i], b.at[i]);
    if (!same)
        stop("WRONG ANSWER to %s:\n%.500s\nwanted:\n%.500s", name, got, wanted);
}

static double seconds_of(const char *command) {
    double began = clock_seconds();
    sh("'" PROGRAM "' %s", command);
    return clock_seconds() - began;
}

static double megabytes_under(const char *folder) {
    return strtod(sh("find '%s' -name '*.parquet' -exec cat {} + | wc -c", folder), NULL) / (1 << 20);
}

static void prepare(const char *data, reports list) {
    folder_remove(WORKSPACE);
    printf("init   %5.1f s\n", seconds_of(text("init '" PROJECT "' '%s'/*.parquet", data)));
    sh("mkdir '" PROJECT "/reports'");
    EACH (report, list)
        put(text(PROJECT "/reports/%s.sql", report->name), report->sql);
    printf("tune   %5.1f s\n", seconds_of("tune '" PROJECT "'"));
    printf("build  %5.1f s\n", seconds_of("build '" PROJECT "'"));
    printf("Cuboids take %.0f MB, and the source %.0f MB.\n\n", megabytes_under(WORKSPACE "/.cuboidfs"),
           megabytes_under(data));
}

struct tally {
    samples first, second, later; /* ratios to the peer, by the time that a report is asked */
    size_t from_indexes, mixed;
};

static void compare(struct db *peer, const struct report *report, struct tally *tally) {
    const char *stem = MOUNTPOINT "/retail/asked", *sql = text("/*+ no_cache */ %s", report->sql);
    struct asked first = ask(stem, sql);
    const char *route = json_string_value(json_object_get(plan_of(stem), "route"));
    check_same_cells(report->name, first.csv, peer_ask(peer, report->sql).csv);
    double theirs = peer_ask(peer, report->sql).seconds, second = ask(stem, sql).seconds;
    samples later = {0};
    for (int round = 0; round < LATER_ROUNDS; round++) {
        struct asked again = ask(stem, sql);
        check_same_cells(report->name, again.csv, first.csv);
        PUSH(scratch, later, again.seconds);
    }
    PUSH(scratch, tally->first, theirs / first.seconds);
    PUSH(scratch, tally->second, theirs / second);
    PUSH(scratch, tally->later, theirs / percentile(later, 0.5));
    tally->from_indexes += text_equal(route, "index");
    tally->mixed += text_equal(route, "mixed");
    printf("%-34s %-7s DuckDB %6.1f ms   first %6.1f   second %6.1f   later %6.1f\n", report->name, route, theirs * 1e3,
           first.seconds * 1e3, second * 1e3, percentile(later, 0.5) * 1e3);
}

void bench_tune(double scale) {
    const char *data = tpcds_folder(scale);
    reports list = read_reports();
    struct tally tally = {0};
    prepare(data, list);
    struct db *peer = peer_open();
    strings tables = text_split(scratch, sh("cd '%s' && basename -s .parquet *.parquet", data), "\n");
    EACH (table, tables)
        peer_run(peer, text("CREATE VIEW %s AS FROM '%s/%s.parquet'", *table, data, *table));
    mount_workspace(WORKSPACE);
    EACH (report, list)
        compare(peer, report, &tally);
    unmount_workspace();
    db_close(peer);
    printf("\nOf %zu reports, indexes alone answer %zu, and %zu more in part.\n"
           "Over all of them, by geometric mean: %.1fx DuckDB the first time, %.1fx the second, and %.1fx later.\n",
           list.len, tally.from_indexes, tally.mixed, geometric_mean(tally.first), geometric_mean(tally.second),
           geometric_mean(tally.later));
}
