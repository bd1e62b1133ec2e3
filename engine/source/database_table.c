/* The connector for tables of PostgreSQL and Trino. */
#include "base/clock.h"
#include "base/text.h"
#include "engine/source/mirror.h"

#include <unistd.h>

struct database_table {
    const struct attachment *attachment;
    struct mirror_memory memory;
};

static bool takes(const struct table_def *def) {
    return def->connection && def->connection->type != CONNECTION_S3;
}

static void forget(void *memory) {
    arena_free(((struct mirror_memory *)memory)->arena);
}

static void *attach(struct arena *arena, const struct attachment *attachment) {
    struct database_table *table = NEW(arena, struct database_table);
    table->attachment = attachment;
    arena_defer(arena, forget, &table->memory);
    return table;
}

/* A column that would be rounded goes straight to the type that "columns" gives it. */
static bool settle_types(struct mirror *mirror, struct arena *lasting, struct listing *listing) {
    const struct table_def *def = mirror->attachment->def;
    strings names = {0};
    EACH (column, mirror->table.columns) {
        if (names_contain(names, column->name))
            return fail(mirror->call.err, EINVAL, "two of its columns are named %s, but for letter case", column->name);
        PUSH(mirror->call.arena, names, column->name);
        const char *requested = NULL;
        EACH (wanted, def->column_types)
            requested = name_equal(wanted->name, column->name) ? wanted->text : requested;
        if (column->is_rounded && requested)
            column->type = requested;
        else if (column->is_rounded)
            PUSH(lasting, listing->notes,
                 arena_printf(lasting,
                              "the column %s of %s may have more digits than its type %s; \"columns\" can name another",
                              column->name, def->path, column->type));
        if (column->is_alike && !requested)
            PUSH(lasting, listing->alike_columns, arena_text(lasting, column->name));
    }
    return mirror->table.columns.len || fail(mirror->call.err, EINVAL, "it has no columns");
}

static struct listing list(void *source, struct arena *arena, enum listing_kind kind) {
    struct database_table *table = source;
    const struct attachment *attachment = table->attachment;
    const struct table_def *def = attachment->def;
    struct listing listing = listing_of_remote(arena, &database_connector, attachment);
    struct cancel patience = {.parent = attachment->stop, .deadline = clock_seconds() + attachment->timeout_seconds};
    struct error err;
    struct mirror mirror = {.call = {.arena = arena_new(), .cancel = &patience, .err = &err},
                            .attachment = attachment,
                            .driver = database_driver_for(def->connection),
                            .patience = &patience,
                            .memory = &table->memory};
    if (!(mirror.session = mirror.driver->connect(mirror.call, def->connection)) ||
        !mirror.driver->describe(mirror.session, table_def_remote_name(def), &mirror.table) ||
        !settle_types(&mirror, arena, &listing) ||
        !mirror_update(&mirror, kind == LIST_AFRESH, arena, &listing.parts)) {
        if (err.code == ETIMEDOUT)
            error_set(&err, EIO, "the server has sent no row for %g s, which is settings.timeout_seconds",
                      attachment->timeout_seconds);
        error_prefix(&err, "cannot read %s", def->path);
        listing_fail(arena, &listing, &err);
    }
    arena_free(mirror.call.arena);
    return listing;
}

/* Its files never change, but the store may lose them. */
static bool is_unchanged(const struct part *part, struct error *err) {
    return access(part->path, F_OK) == 0 || fail(err, ESTALE, "%s changed while it was being read", part->name);
}

const struct connector database_connector = {
    .takes = takes, .is_remote = true, .attach = attach, .list = list, .is_unchanged = is_unchanged};
