#include "bench/ssb.h"

#include "base/document.h"

#include <string.h>
#include <sys/fsuid.h>
#include <unistd.h>

enum { HIT_ROUNDS = 25, PEER_ROUNDS = 3, USERS = 100, QUERIES_FOR_A_USER = 10 };
const char *const ssb_tables[5] = {"lineorder", "customer", "supplier", "part", "dates"};

const char *ssb_workspace(double scale) {
    const char *workspace = text(WORK_FOLDER "/ssb-%g", scale);
    if (access(text("%s/whole", workspace), F_OK) == 0)
        return workspace;
    printf("Generating scale %g\n", scale);
    sh("rm -rf '%s'; mkdir -p '%s/ssb/data'; cd '%s/ssb' && cp -r '" SOURCE_FOLDER "/bench/ssb/project/.' . &&"
       " sed -i '1s/{/{\"refresh\": \"manual\",/' star/model.json",
       workspace, workspace, workspace);
    struct db *peer = peer_open();
    if (chdir(text("%s/ssb/data", workspace)) != 0)
        stop("cannot enter %s", workspace);
    peer_run(peer, text("SET VARIABLE sf = %g; %s", scale, slurp(SOURCE_FOLDER "/bench/ssb/generate.sql")));
    db_close(peer);
    put(text("%s/whole", workspace), "");
    return workspace;
}

const char *ssb_table_files(const char *workspace, const char *table) {
    return text("%s/ssb/data/%s%s.parquet", workspace, table, text_equal(table, "lineorder") ? "/*/*" : "");
}

strings ssb_query_names(void) {
    return text_split(scratch, sh("ls '" SOURCE_FOLDER "/bench/ssb/queries' | sed 's/.sql$//'"), "\n");
}

const char *ssb_query(const char *name, size_t round) {
    static const char *const regions[] = {"AFRICA", "AMERICA", "ASIA", "EUROPE", "MIDDLE EAST"};
    static const char *const nations[] = {"BRAZIL", "CANADA", "CHINA", "EGYPT", "FRANCE", "JAPAN", "KENYA"};
    struct buf sql = {.arena = scratch};
    buf_add(&sql, "/*+ no_cache */ ");
    for (const char *at = slurp(text(SOURCE_FOLDER "/bench/ssb/queries/%s.sql", name)); *at != ';';) {
        const char *old = text("%c", *at), *new = old;
        for (size_t i = 0; i < COUNT_OF(regions); i++) {
            if (text_starts(at, regions[i])) {
                old = regions[i];
                new = regions[(i + round) % COUNT_OF(regions)];
            }
        }
        if (text_starts(at, "UNITED ")) {
            old = text_starts(at, "UNITED KI") ? "UNITED KI" : "UNITED STATES";
            new = text("%-*s", text_starts(at, "UNITED KI") ? 9 : 0, nations[round % COUNT_OF(nations)]);
        } else if (text_starts(at, "= 1993") || text_starts(at, "= 1994") || text_starts(at, "MFGR#")) {
            old = text("%.6s", at);
            new = text("%.5s%zu", at,
                       *at == '=' ? (size_t)(at[5] - '0') + round % 4 : ((size_t)(at[5] - '1') + round / 5) % 5 + 1);
        }
        buf_add(&sql, new);
        at += strlen(old);
    }
    return sql.bytes;
}

double ssb_time_hits(const char *name, double *in_engine) {
    samples mounted = {0}, inner = {0};
    for (size_t round = 0; round < HIT_ROUNDS; round++) {
        PUSH(scratch, mounted, ask(STAR "/q", ssb_query(name, round)).seconds);
        PUSH(scratch, inner, engine_seconds(STAR "/q", "total"));
        if (!text_equal(json_string_value(json_object_get(plan_of(STAR "/q"), "route")), "index"))
            stop("%s did not come from an index", name);
    }
    *in_engine = percentile(inner, 0.5);
    return percentile(mounted, 0.5);
}

struct db *ssb_peer(const char *workspace, const char *kind) {
    struct db *peer = peer_open();
    for (size_t i = 0; i < COUNT_OF(ssb_tables); i++)
        peer_run(peer,
                 text("CREATE %s %s AS FROM '%s'", kind, ssb_tables[i], ssb_table_files(workspace, ssb_tables[i])));
    return peer;
}

/* With `pushdown`, each round is also asked of the mount with no_index. */
static double time_peer(struct db *peer, const char *name, double *pushdown) {
    samples own = {0}, ours = {0};
    for (size_t round = 0; round < PEER_ROUNDS; round++) {
        const char *sql = ssb_query(name, round);
        struct asked wanted = peer_ask(peer, sql),
                     pushed = pushdown ? ask(STAR "/q", text("/*+ no_index */ %s", sql)) : wanted;
        check_same_lines(name, ask(STAR "/q", sql).csv, wanted.csv);
        check_same_lines(name, pushed.csv, wanted.csv);
        PUSH(scratch, own, wanted.seconds);
        PUSH(scratch, ours, pushed.seconds);
    }
    if (pushdown)
        *pushdown = percentile(ours, 0.5);
    return percentile(own, 0.5);
}

struct user {
    size_t number;
    strings statements;
    double seconds[QUERIES_FOR_A_USER];
    const char *got[QUERIES_FOR_A_USER];
    pthread_t thread;
};

static void *be_a_user(void *context) {
    struct user *user = context;
    scratch = arena_new();
    for (size_t i = 0; i < QUERIES_FOR_A_USER; i++) {
        struct asked asked = ask(text(STAR "/user%zu", user->number),
                                 user->statements.at[(user->number * QUERIES_FOR_A_USER + i) % user->statements.len]);
        user->seconds[i] = asked.seconds;
        user->got[i] = asked.csv;
    }
    return NULL;
}

static void time_crowd(strings names, double peer_seconds) {
    static struct user users[USERS];
    strings statements = {0}, answers = {0};
    for (size_t round = 0; round < QUERIES_FOR_A_USER; round++) {
        EACH (name, names) {
            PUSH(scratch, statements, ssb_query(*name, round));
            PUSH(scratch, answers, ask(STAR "/q", ssb_query(*name, round)).csv);
        }
    }
    double began = clock_seconds();
    for (size_t i = 0; i < USERS; i++) {
        users[i] = (struct user){.number = i, .statements = statements, .thread = 0};
        pthread_create(&users[i].thread, NULL, be_a_user, &users[i]);
    }
    for (size_t i = 0; i < USERS; i++)
        pthread_join(users[i].thread, NULL);
    double rate = USERS * QUERIES_FOR_A_USER / (clock_seconds() - began);
    samples latencies = {0};
    for (size_t n = 0; answers.len && n < (size_t)USERS * QUERIES_FOR_A_USER; n++) {
        check_same_lines("a query under load", users[n / QUERIES_FOR_A_USER].got[n % QUERIES_FOR_A_USER],
                         answers.at[n % answers.len]);
        PUSH(scratch, latencies, users[n / QUERIES_FOR_A_USER].seconds[n % QUERIES_FOR_A_USER]);
    }
    printf("%d users: %.0f queries/s, %.0fx DuckDB's rate; median %.1f ms, p99 %.1f ms\n", USERS, rate,
           rate * peer_seconds, percentile(latencies, 0.5) * 1e3, percentile(latencies, 0.99) * 1e3);
}

static double time_build_by_hand(struct db *peer, const char *workspace) {
    static const char *const joins[] = {"dates ON lo_orderdate = d_datekey", "customer ON lo_custkey = c_custkey",
                                        "supplier ON lo_suppkey = s_suppkey", "part ON lo_partkey = p_partkey"};
    json_t *indexes = json_in_arena(scratch, json_loads(slurp(text("%s/ssb/star/indexes.json", workspace)), 0, NULL)),
           *index, *dimension;
    const char *name;
    double began = clock_seconds();
    json_object_foreach (json_object_get(indexes, "indexes"), name, index) {
        struct buf keys = {.arena = scratch}, from = keys;
        size_t i;
        json_array_foreach (json_object_get(index, "dimensions"), i, dimension)
            buf_printf(&keys, "%s %s", i ? "," : "", json_string_value(dimension));
        for (i = 0; i < COUNT_OF(joins); i++)
            if (strstr(buf_text(&keys), text(" %c_", joins[i][0])))
                buf_printf(&from, " JOIN %s", joins[i]);
        peer_run(peer, text("COPY (SELECT %s, count(*), sum(lo_extendedprice * lo_discount), sum(lo_revenue), "
                            "sum(lo_revenue - lo_supplycost) FROM lineorder%s"
                            " GROUP BY ALL ORDER BY %s) TO '" WORK_FOLDER "/by-hand.parquet' (COMPRESSION zstd)",
                            keys.bytes, buf_text(&from), keys.bytes));
    }
    return clock_seconds() - began;
}

static double parquet_mb(const char *folder) {
    return strtod(sh("find '%s' -name '*.parquet' -printf '%%s\\n' | awk '{n += $1} END {print n / 1048576}'", folder),
                  NULL);
}

/* The plan's own rewrite, but over a table that holds the index's cuboids. */
static double time_peer_on_cuboids(const char *name) {
    struct db *peer = peer_open();
    const char *wanted = ask(STAR "/q", ssb_query(name, 0)).csv;
    const char *sql = json_string_value(json_object_get(plan_of(STAR "/q"), "sql"));
    const char *start = sql ? strstr(sql, "read_parquet(") : NULL, *end = start ? strchr(start, ')') : NULL;
    if (!end)
        stop("the plan of %s reads no cuboids", name);
    peer_run(peer, text("CREATE TABLE cuboids AS FROM %.*s", (int)(end + 1 - start), start));
    sql = text("%.*scuboids%s", (int)(start - sql), sql, end + 1);
    check_same_lines(name, strchr(peer_ask(peer, sql).csv, '\n'), strchr(wanted, '\n'));
    samples times = {0};
    for (size_t round = 0; round < HIT_ROUNDS; round++) {
        double began = clock_seconds();
        peer_run(peer, sql);
        PUSH(scratch, times, clock_seconds() - began);
    }
    db_close(peer);
    return percentile(times, 0.5);
}

static double time_hits_in_a_loop(strings names) {
    samples medians = {0};
    EACH (name, names) {
        samples times = {0};
        for (size_t round = 0; round < HIT_ROUNDS; round++)
            PUSH(scratch, times, ask(MOUNTPOINT "/ssb/ruled/q", ssb_query(*name, round)).seconds);
        PUSH(scratch, medians, percentile(times, 0.5));
    }
    return geometric_mean(medians);
}

/* Only root can read as another user. */
static void time_row_rule(const char *workspace, strings names) {
    enum { READER = 65534 };
    const char *acl = text("%s/ssb/acl.json", workspace);
    put(acl, "{\"rules\": [{\"users\": [65534], \"table\": \"dates\", \"rows\": \"d_year > 1992\"},"
             " {\"users\": [65534], \"table\": \"lineorder\"}, {\"users\": [65534], \"table\": \"customer\"},"
             " {\"users\": [65534], \"table\": \"supplier\"}, {\"users\": [65534], \"table\": \"part\"}]}");
    sh("mkdir -p -m 777 '%s/ssb/ruled' && install -m 666 /dev/null '%s/ssb/ruled/q.sql'", workspace, workspace);
    double admin = time_hits_in_a_loop(names);
    setfsuid(READER);
    double reader = time_hits_in_a_loop(names);
    setfsuid(0);
    printf("A reader under a row rule: %.2f ms, %.2f times an admin's time\n", reader * 1e3, reader / admin);
    sh("rm -r '%s' '%s/ssb/ruled'", acl, workspace);
}

enum figure { ON_FILES, IN_MEMORY, PUSHDOWN, MOUNT, ENGINE, NEW_FORM, ON_CUBOIDS, FIGURE_COUNT };

static void time_queries(const char *workspace, strings names, samples *figures) {
    struct db *peer = ssb_peer(workspace, "VIEW");
    printf("ms         DuckDB  pushdown     mount    engine   new form\n");
    EACH (name, names) {
        double own[FIGURE_COUNT] = {0};
        own[MOUNT] = ssb_time_hits(*name, &own[ENGINE]);
        own[NEW_FORM] = ask(STAR "/q", text("%s LIMIT 100000", ssb_query(*name, 0))).seconds;
        own[ON_CUBOIDS] = time_peer_on_cuboids(*name);
        own[ON_FILES] = time_peer(peer, *name, &own[PUSHDOWN]);
        printf("%-7s %9.1f %9.1f %9.3f %9.3f %10.1f\n", *name, own[ON_FILES] * 1e3, own[PUSHDOWN] * 1e3,
               own[MOUNT] * 1e3, own[ENGINE] * 1e3, own[NEW_FORM] * 1e3);
        for (size_t i = 0; i < FIGURE_COUNT; i++)
            if (i != IN_MEMORY)
                PUSH(scratch, figures[i], own[i]);
    }
    db_close(peer);
    peer = ssb_peer(workspace, "TABLE");
    EACH (name, names)
        PUSH(scratch, figures[IN_MEMORY], time_peer(peer, *name, NULL));
    db_close(peer);
}

void bench_ssb(double scale) {
    const char *workspace = ssb_workspace(scale);
    struct measured build = build_anew(workspace, "log=warning");
    struct db *peer = ssb_peer(workspace, "VIEW");
    double by_hand = time_build_by_hand(peer, workspace), mean = 0, means[FIGURE_COUNT];
    db_close(peer);
    printf("Build: %.1f s, %.1fx one GROUP BY an index (%.1f s); peak %.0f MB; cuboids are %.0f%% of the source\n",
           build.seconds, by_hand / build.seconds, by_hand, build.peak_mb,
           100 * parquet_mb(text("%s/.cuboidfs", workspace)) / parquet_mb(text("%s/ssb/data", workspace)));

    strings names = ssb_query_names();
    samples figures[FIGURE_COUNT] = {0};
    mount_workspace(workspace);
    printf("First read after mounting, with no history: %.0f ms\n", ask(STAR "/q", ssb_query("q2.1", 0)).seconds * 1e3);
    time_queries(workspace, names, figures);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        means[i] = geometric_mean(figures[i]) * 1e3;
    printf("Geometric means: DuckDB on the files %.0f ms, on tables in memory %.0f ms\n", means[ON_FILES],
           means[IN_MEMORY]);
    printf("  through the mount %.2f ms: %.0fx and %.0fx\n", means[MOUNT], means[ON_FILES] / means[MOUNT],
           means[IN_MEMORY] / means[MOUNT]);
    printf("  inside the engine %.3f ms: %.0fx and %.0fx\n", means[ENGINE], means[ON_FILES] / means[ENGINE],
           means[IN_MEMORY] / means[ENGINE]);
    printf("    DuckDB on the same cuboids in memory takes %.2f ms: %.0fx that\n", means[ON_CUBOIDS],
           means[ON_CUBOIDS] / means[ENGINE]);
    printf("  a query of a new form %.2f ms: %.0fx and %.0fx\n", means[NEW_FORM], means[ON_FILES] / means[NEW_FORM],
           means[IN_MEMORY] / means[NEW_FORM]);
    printf("  pushdown %.0f ms: %.2f times DuckDB's time on the files\n", means[PUSHDOWN],
           means[PUSHDOWN] / means[ON_FILES]);
    EACH (seconds, figures[ON_FILES])
        mean += *seconds / (double)names.len;
    time_crowd(names, mean);
    printf("The daemon's peak memory: %.0f MB\n", unmount_workspace());
    double began = clock_seconds();
    mount_workspace_with(workspace, geteuid() ? "log=warning" : "allow_other");
    printf("Mounting again: %.0f ms; ", (clock_seconds() - began) * 1e3);
    printf("the first read %.1f ms\n", ask(STAR "/q", ssb_query("q2.1", 1)).seconds * 1e3);
    if (!geteuid())
        time_row_rule(workspace, names);
    unmount_workspace();
}
