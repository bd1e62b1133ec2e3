#include "meta/usage.h"

#include "base/text.h"

enum { AN_ACCOUNT = -1, AN_ADMINS_ACCOUNT = -2 }; /* in the place of a Unix user */

void usage_set_reader(struct query_record *record, const struct principal *reader) {
    record->account = reader->account;
    record->door = reader->door;
    record->user = reader->user;
    if (reader->account)
        record->user = reader->is_admin ? AN_ADMINS_ACCOUNT : AN_ACCOUNT;
}

struct principal usage_reader(const struct query_record *record) {
    return (struct principal){.user = record->account ? NO_UNIX_USER : (uid_t)record->user,
                              .account = record->account,
                              .is_admin = record->user == AN_ADMINS_ACCOUNT};
}

static bool add_hits(struct catalog *catalog, struct arena *arena, query_records queries, const char *project,
                     struct error *err) {
    struct map uses = {.arena = arena};
    EACH (query, queries) {
        strings names = text_equal(query->project, project) ? text_split(arena, query->indexes, "\n") : (strings){0};
        EACH (name, names) {
            struct index_use *use = map_get(&uses, *name);
            if (!use)
                map_put(&uses, *name, use = NEW(arena, struct index_use));
            *use = (struct index_use){.hits = use->hits + 1, .last_hit = query->at};
        }
    }
    bool ok = true;
    for (size_t i = 0; ok && i < uses.cap; i++) {
        const struct index_use *use = uses.slots[i].value;
        ok = !uses.slots[i].key || catalog_run(catalog, err,
                                               "INSERT INTO index_use VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE "
                                               "SET hits = hits + ?3, last_hit = ?4",
                                               "ttii", project, uses.slots[i].key, use->hits, use->last_hit);
    }
    return ok;
}

bool usage_add(struct catalog *catalog, query_records queries, struct error *err) {
    if (!catalog_is_writable(catalog, err))
        return false;
    struct arena *arena = arena_new();
    strings projects = {0};
    bool ok = catalog_begin(catalog, true, err);
    EACH (query, queries) {
        if (!texts_contain(projects, query->project))
            PUSH(arena, projects, query->project);
        ok = ok &&
             catalog_run(catalog, err, "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                         "ttiitttiittttt", query->project, query->model, query->at, query->user, query->sql,
                         query->route, query->indexes, query->rows, query->microseconds, query->steps, query->error,
                         query->scanned, query->account, query->door);
    }
    EACH (project, projects)
        ok = ok && add_hits(catalog, arena, queries, *project, err) &&
             catalog_run(catalog, err,
                         "DELETE FROM history WHERE project = ?1 AND id <= (SELECT id FROM history WHERE project = ?1 "
                         "ORDER BY id DESC LIMIT 1 OFFSET ?2)",
                         "ti", *project, (int64_t)HISTORY_KEPT);
    arena_free(arena);
    return catalog_end(catalog, ok, err);
}

/* The subquery's own NULLs stand in for the columns that the history of an older follower lacks. */
const char usage_history_sql[] =
    "SELECT model, at, user, rows, microseconds, sql, route, error, indexes, steps, scanned, account, door FROM"
    " (SELECT *, NULL AS scanned, NULL AS account, NULL AS door FROM history) WHERE project = ? ORDER BY id";

struct query_record usage_record_of(const char *project, const char **row) {
    return (struct query_record){.project = project,
                                 .model = row[0],
                                 .at = cell_integer(row[1]),
                                 .user = cell_integer(row[2]),
                                 .rows = cell_integer(row[3]),
                                 .microseconds = cell_integer(row[4]),
                                 .sql = row[5],
                                 .route = row[6],
                                 .error = row[7],
                                 .indexes = row[8],
                                 .steps = row[9],
                                 .scanned = row[10],
                                 .account = row[11],
                                 .door = row[12]};
}

bool usage_history(struct catalog *catalog, const char *project, struct arena *arena, query_records *oldest_first,
                   struct error *err) {
    grid rows;
    bool ok = catalog_query(catalog, arena, &rows, err, usage_history_sql, "t", project);
    EACH (row, rows)
        PUSH(arena, *oldest_first, usage_record_of(project, *row));
    return ok;
}

const char usage_of_indexes_sql[] = "SELECT name, hits, last_hit FROM index_use WHERE project = ?";

void usage_add_up(grid rows, struct map *uses) {
    EACH (row, rows) {
        struct index_use *use = map_get(uses, (*row)[0]);
        if (!use)
            map_put(uses, (*row)[0], use = NEW(uses->arena, struct index_use));
        use->hits += cell_integer((*row)[1]);
        use->last_hit = MAX(use->last_hit, cell_integer((*row)[2]));
    }
}

bool usage_of_indexes(struct catalog *catalog, const char *project, struct map *uses, struct error *err) {
    grid rows;
    bool ok = catalog_query(catalog, uses->arena, &rows, err, usage_of_indexes_sql, "t", project);
    usage_add_up(rows, uses);
    return ok;
}

int64_t usage_last_id(struct catalog *catalog) {
    struct arena *arena = arena_new();
    grid rows;
    catalog_query(catalog, arena, &rows, &(struct error){0}, "SELECT coalesce(max(id), 0) FROM history", "");
    int64_t id = rows.len ? cell_integer(rows.at[0][0]) : 0;
    arena_free(arena);
    return id;
}
