#include "engine/project/table_set.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/project/poller.h"
#include "engine/source/pieces.h"
#include "engine/source/reader.h"
#include "engine/source/text_columns.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

struct listed_table {
    struct arena *arena; /* shared by its references */
    struct listing listing;
    struct listing_mark mark;
};

/* How far a listing can be trusted. */
struct currency {
    uint64_t changes, doubts; /* the counts that it has taken in */
    double expires;
};

struct slot {
    const struct table_def *def;
    struct table_set *set;
    const struct connector *connector;
    void *source;
    struct poller *poller;            /* NULL unless it is remote */
    _Atomic uint64_t doubts;          /* with a poller, the number of the look that settles them */
    pthread_mutex_t listing, opening; /* each is held by the one thread that does so */
    pthread_mutex_t lock;             /* guards these, and is held only to read or set them */
    struct currency currency;
    struct listed_table *listed; /* NULL before the first */
    struct opened_table *opened;
};

struct table_set {
    struct table_set_options options;
    struct slot *slots;
    struct map by_name; /* in lower case -> bits */
    size_t longest_name;
    const char *remote_folder, *cache_folder;
    struct cancel stop;
    pthread_mutex_t starting; /* guards the next two */
    struct db *prober;        /* NULL until it is needed */
    size_t probes;            /* under way */
};

static struct opened_table *opened_table_new(const struct table_set *set) {
    struct arena *arena = arena_new();
    struct opened_table *opened = NEW(arena, struct opened_table);
    opened->arena = arena;
    arena_keep(arena, set->options.def_arena);
    return opened;
}

static struct opened_table *unread_table(const struct table_set *set, const struct table_def *def) {
    struct opened_table *opened = opened_table_new(set);
    struct table *table = NEW(opened->arena, struct table);
    *table = (struct table){.def = def,
                            .listing = NEW(opened->arena, struct listing),
                            .version = "",
                            .problem = NEW(opened->arena, struct error)};
    error_set(table->problem, EAGAIN, "%s has not been read yet", def->key);
    opened->table = table;
    return opened;
}

static void close_set(void *context) {
    struct table_set *set = context;
    set->stop.requested = true;
    for (size_t i = 0; i < set->options.def->tables.len; i++) {
        if (set->slots[i].poller)
            poller_stop(set->slots[i].poller);
        arena_free(set->slots[i].opened->arena);
        arena_free(set->slots[i].listed ? set->slots[i].listed->arena : NULL);
    }
    db_close(set->prober);
}

static void add_name(struct table_set *set, const char *written, size_t number) {
    struct arena *arena = set->by_name.arena;
    const char *name = text_lower(arena, written);
    if (!map_get(&set->by_name, name))
        map_put(&set->by_name, name, NEW(arena, bits));
    bits_add(arena, map_get(&set->by_name, name), number);
    set->longest_name = MAX(set->longest_name, strlen(name));
}

/* It is among the copies, which queries may read: in the store, unless this process writes elsewhere. */
static const char *remote_folder_of(struct arena *arena, struct table_set_options options) {
    const char *store = catalog_folder(options.project.catalog);
    return arena_printf(arena, "%s/" COPIES_FOLDER "/remote-%.16s",
                        path_below(options.scratch, store) ? store : options.scratch,
                        digest_of(arena, options.project.project));
}

static const struct attachment *attachment_of(struct arena *arena, const struct table_set *set,
                                              const struct table_def *def) {
    struct attachment attachment = {
        .def = def,
        .context = set->options.context,
        .own_folder = arena_printf(arena, "%s/tables/%.16s", set->remote_folder, digest_of(arena, def->key)),
        .cache = {.connection = def->connection,
                  .folder = set->cache_folder,
                  .limit = (int64_t)(MIN(set->options.def->settings.cache_mb, 1e12) * (1 << 20))},
        .timeout_seconds = set->options.def->settings.timeout_seconds,
        .stop = &set->stop};
    return arena_copy(arena, &attachment, sizeof attachment);
}

static double look_at_remote(void *context, bool was_asked);

struct table_set *table_set_new(struct arena *arena, struct table_set_options options) {
    struct table_set *set = NEW(arena, struct table_set);
    arena_keep(arena, options.def_arena);
    options.limits.spill_folder = arena_text(arena, options.limits.spill_folder);
    options.limits.time_zone = options.def->settings.time_zone;
    *set = (struct table_set){.options = options,
                              .slots = NEW_ARRAY(arena, struct slot, options.def->tables.len),
                              .by_name.arena = arena,
                              .remote_folder = remote_folder_of(arena, options),
                              .starting = PTHREAD_MUTEX_INITIALIZER};
    set->cache_folder = path_join(arena, set->remote_folder, "objects");
    for (size_t i = 0; i < options.def->tables.len; i++) {
        const struct table_def *def = &options.def->tables.at[i];
        const struct connector *connector = connector_for(def);
        set->slots[i] =
            (struct slot){.def = def,
                          .connector = connector,
                          .set = set,
                          .source = connector->attach(arena, attachment_of(arena, set, def)),
                          .poller = connector->is_remote ? poller_new(arena, look_at_remote, &set->slots[i]) : NULL,
                          .listing = PTHREAD_MUTEX_INITIALIZER,
                          .opening = PTHREAD_MUTEX_INITIALIZER,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .opened = unread_table(set, def)};
        add_name(set, def->name, i);
    }
    arena_defer(arena, close_set, set);
    return set;
}

/* NULL if the token is no name of a table. */
static const bits *tables_named_by(const struct table_set *set, struct arena *arena, const struct token *token) {
    size_t longest = 2 * set->longest_name + 2; /* in quotes, and all of it quotes */
    if (token->kind == TOKEN_NUMBER || token->kind == TOKEN_SYMBOL || token->kind == TOKEN_END ||
        token->length > longest)
        return NULL;
    return map_get(&set->by_name, text_lower(arena, token_value(arena, token)));
}

/* DESCRIBE and its kin list the tables, unless they are given a table or a query. */
static bool lists_tables(const struct table_set *set, struct arena *arena, const struct tokens *tokens,
                         const struct token *token) {
    bool starts = token == tokens->list.at || token_is_symbol(token - 1, '(') || token_is_symbol(token - 1, ';');
    if (!token_is_word(token, starts ? "show describe desc" : "show describe"))
        return false;
    return !token_is_word(token + 1, "select from with") &&
           (token_is_word(token + 1, "tables all") || !tables_named_by(set, arena, token + 1));
}

static bool is_information_schema(struct arena *arena, const struct token *token) {
    static const char name[] = "information_schema";
    return token->length >= strlen(name) && token->length <= strlen(name) + 2 &&
           name_equal(token_value(arena, token), name);
}

bits table_set_named_in(const struct table_set *set, struct arena *arena, const struct tokens *tokens) {
    bits named = {0};
    EACH (token, tokens->list) {
        /* A string may name a table too, and an odd one in ways that only DuckDB can read. */
        if (token->kind == TOKEN_ODD_STRING || is_information_schema(arena, token) ||
            lists_tables(set, arena, tokens, token))
            return bits_below(arena, set->options.def->tables.len);
        const bits *tables = tables_named_by(set, arena, token);
        if (tables)
            bits_unite(arena, &named, *tables);
    }
    return named;
}

/* False if it must be listed; then `afresh` says whether the reports will not do. */
static bool find_current(struct slot *slot, struct currency wanted, struct listing_mark *mark, bool *afresh) {
    pthread_mutex_lock(&slot->lock);
    *afresh = !slot->listed || slot->currency.doubts < wanted.doubts || slot->currency.expires <= wanted.expires;
    bool is_current = !*afresh && slot->currency.changes >= wanted.changes;
    if (slot->listed)
        *mark = slot->listed->mark;
    pthread_mutex_unlock(&slot->lock);
    return is_current;
}

static double seconds_to_trust(struct slot *slot, double listing_took) {
    enum { RESTS_FOR_A_LISTING = 200 };
    if (slot->connector->blind_spot(slot->source).why[0])
        return POLLED_LISTING_SECONDS;
    return MIN(MAX(RESTS_FOR_A_LISTING * listing_took, LEAST_LISTING_SECONDS), MOST_LISTING_SECONDS);
}

/* `mark` is the last listing's, and becomes this one's. */
static void list_again(struct slot *slot, bool afresh, struct listing_mark *mark) {
    struct currency currency = {.changes = slot->connector->count_changes(slot->source),
                                .doubts = slot->doubts,
                                .expires = slot->currency.expires};
    struct arena *arena = arena_new();
    struct listed_table *listed = NEW(arena, struct listed_table);
    double started = clock_seconds();
    currency.doubts = afresh ? currency.doubts : slot->currency.doubts;
    *listed = (struct listed_table){
        .arena = arena, .listing = slot->connector->list(slot->source, arena, afresh ? LIST_AFRESH : LIST_CHANGES)};
    double expires = started + seconds_to_trust(slot, afresh ? clock_seconds() - started : MOST_LISTING_SECONDS);
    currency.expires = afresh ? expires : MIN(expires, currency.expires);
    const char *stamp = listing_stamp(arena, &listed->listing);
    bool differs = !text_equal(stamp, mark->stamp);
    mark->serial += differs;
    snprintf(mark->stamp, sizeof mark->stamp, "%s", stamp);
    listed->mark = *mark;

    pthread_mutex_lock(&slot->lock);
    struct listed_table *unwanted = differs ? slot->listed : listed;
    if (differs)
        slot->listed = listed;
    slot->currency = currency;
    pthread_mutex_unlock(&slot->lock);
    arena_free(unwanted ? unwanted->arena : NULL);
}

static struct listing_mark mark_of_remote(struct slot *slot) {
    pthread_mutex_lock(&slot->lock);
    struct listing_mark mark = slot->opened->mark;
    pthread_mutex_unlock(&slot->lock);
    if (!mark.serial)
        poller_start(slot->poller);
    mark.serial = MAX(mark.serial, 1);
    return mark;
}

struct listing_mark table_set_list(struct table_set *set, size_t number, double due_by) {
    struct slot *slot = &set->slots[number];
    if (slot->poller)
        return mark_of_remote(slot);
    struct currency wanted = {
        .changes = slot->connector->count_changes(slot->source), .doubts = slot->doubts, .expires = due_by};
    struct listing_mark mark = {0};
    bool afresh;
    if (find_current(slot, wanted, &mark, &afresh))
        return mark;
    pthread_mutex_lock(&slot->listing);
    if (!find_current(slot, wanted, &mark, &afresh))
        list_again(slot, afresh, &mark);
    pthread_mutex_unlock(&slot->listing);
    return mark;
}

/* Users' SQL never runs on it, so it may open any file; and it remembers nothing of them. */
static struct db *prober_of(struct table_set *set, struct error *err) {
    pthread_mutex_lock(&set->starting);
    struct db *db = set->prober;
    if (!db && folder_make(set->options.scratch, 0700, err) && (db = db_open(set->options.limits, err))) {
        if (text_columns_register((struct db_call){.db = db, .err = err}) && pieces_register(db, err))
            set->prober = db;
        else
            db_close(db);
    }
    db = set->prober;
    set->probes++;
    pthread_mutex_unlock(&set->starting);
    return db;
}

static void end_probe(struct table_set *set) {
    pthread_mutex_lock(&set->starting);
    set->probes--;
    pthread_mutex_unlock(&set->starting);
}

void table_set_rest(struct table_set *set) {
    pthread_mutex_lock(&set->starting);
    if (!set->probes) {
        db_close(set->prober);
        set->prober = NULL;
    }
    pthread_mutex_unlock(&set->starting);
}

/* Both tables have their files by name. */
static bool overwrites_parquet(const struct table *before, const struct table *after) {
    size_t at = 0;
    EACH (file, before->files) {
        const struct part *part = (*file)->part;
        while (at < after->files.len && strcmp(after->files.at[at]->part->name, part->name) < 0)
            at++;
        const struct part *later = at < after->files.len ? after->files.at[at]->part : NULL;
        bool is_kept = later && text_equal(later->name, part->name) && text_equal(later->version, part->version);
        if (!is_kept && !(*file)->stream && (*file)->format->reader->read_footers)
            return true;
    }
    return false;
}

/* For the one thread that may replace the slot's opened table. The result keeps the listing's arena. */
static struct opened_table *open_listing(struct slot *slot, const struct listed_table *listed,
                                         const struct cancel *cancel, struct error *err) {
    struct table_set *set = slot->set;
    struct opened_table *opened = opened_table_new(set);
    arena_keep(opened->arena, listed->arena);
    struct db_call call = {.db = prober_of(set, err), .arena = opened->arena, .cancel = cancel, .err = err};
    struct table_opening opening = {.project = set->options.project,
                                    .scratch = set->options.scratch,
                                    .def = slot->def,
                                    .listing = &listed->listing,
                                    .previous = slot->opened->table};
    opened->table = call.db ? table_open(call, opening) : NULL;
    opened->mark = listed->mark;
    end_probe(set);
    if (opened->table)
        return opened;
    arena_free(opened->arena);
    return NULL;
}

static void publish(struct slot *slot, struct opened_table *opened) {
    const struct opened_table *previous = slot->opened;
    pthread_mutex_lock(&slot->lock);
    slot->opened = opened;
    pthread_mutex_unlock(&slot->lock);
    arena_free(previous->arena);
}

/* With the slot's `opening` held. */
static bool open_latest(struct slot *slot, const struct cancel *cancel, struct error *err) {
    pthread_mutex_lock(&slot->lock);
    const struct listed_table *listed = slot->listed;
    assert(listed);
    arena_retain(listed->arena);
    pthread_mutex_unlock(&slot->lock);
    struct opened_table *opened = open_listing(slot, listed, cancel, err);
    arena_free(listed->arena);
    if (!opened)
        return false;
    opened->overwrites = slot->opened->overwrites + overwrites_parquet(slot->opened->table, opened->table);
    publish(slot, opened);
    return true;
}

/* Opening reads the source too, and so may fail for a passing reason, which is part of the stamp. */
static void open_remote(struct slot *slot, const struct listed_table *listed, int64_t seen_at_ms) {
    struct error err;
    struct opened_table *opened = open_listing(slot, listed, &slot->set->stop, &err);
    if (!opened) {
        opened = unread_table(slot->set, slot->def);
        *opened->table->problem = err;
    }
    const struct error *problem = opened->table->problem;
    const char *stamp = problem ? digest_of(opened->arena, CONCAT(opened->arena, listed->mark.stamp, problem->message))
                                : listed->mark.stamp;
    opened->mark.serial = slot->opened->mark.serial + 1;
    opened->seen_at_ms = problem ? 0 : seen_at_ms;
    snprintf(opened->mark.stamp, sizeof opened->mark.stamp, "%s", stamp);
    if (text_equal(stamp, slot->opened->mark.stamp))
        arena_free(opened->arena);
    else
        publish(slot, opened);
}

/* A source that is slow to tell that nothing has changed is asked less often. */
static double look_at_remote(void *context, bool was_asked) {
    enum { RESTS_FOR_A_LOOK = 5 };
    struct slot *slot = context;
    struct arena *arena = arena_new();
    struct listed_table *listed = NEW(arena, struct listed_table);
    int64_t began_ms = clock_unix_ms();
    double began = clock_seconds(), rest = slot->set->options.def->settings.poll_seconds;
    listed->arena = arena;
    listed->listing = slot->connector->list(slot->source, arena, was_asked ? LIST_AFRESH : LIST_CHANGES);
    snprintf(listed->mark.stamp, sizeof listed->mark.stamp, "%s", listing_stamp(arena, &listed->listing));
    if (text_equal(listed->mark.stamp, slot->opened->mark.stamp)) {
        slot->opened->seen_at_ms = began_ms;
        rest = MAX(rest, RESTS_FOR_A_LOOK * (clock_seconds() - began));
    } else {
        open_remote(slot, listed, began_ms);
    }
    arena_free(arena);
    return rest;
}

static bool wait_for_look(struct slot *slot, uint64_t look, const struct cancel *cancel, struct error *err) {
    if (poller_wait(slot->poller, look, cancel, err))
        return true;
    error_prefix(err, "waiting for %s", slot->def->path);
    return false;
}

static bool is_opened_at(struct slot *slot, uint64_t serial) {
    pthread_mutex_lock(&slot->lock);
    bool is = slot->opened->mark.serial >= serial;
    pthread_mutex_unlock(&slot->lock);
    return is;
}

bool table_set_open(struct table_set *set, size_t number, uint64_t serial, const struct cancel *cancel,
                    struct error *err) {
    struct slot *slot = &set->slots[number];
    if (is_opened_at(slot, serial))
        return true;
    if (slot->poller)
        return wait_for_look(slot, 1, cancel, err);
    table_set_list(set, number, 0);
    if (!cancel_lock(cancel, &slot->opening, err))
        return false;
    bool ok = is_opened_at(slot, serial) || open_latest(slot, cancel, err);
    pthread_mutex_unlock(&slot->opening);
    return ok;
}

const struct opened_table *table_set_opened(struct table_set *set, size_t number, struct arena *arena) {
    struct slot *slot = &set->slots[number];
    pthread_mutex_lock(&slot->lock);
    const struct opened_table *opened = slot->opened;
    arena_keep(arena, opened->arena);
    pthread_mutex_unlock(&slot->lock);
    return opened;
}

void table_set_doubt(struct table_set *set, size_t number) {
    struct slot *slot = &set->slots[number];
    pthread_mutex_lock(&slot->lock);
    slot->doubts = slot->poller ? poller_ask(slot->poller) : slot->doubts + 1;
    pthread_mutex_unlock(&slot->lock);
    if (slot->poller)
        poller_start(slot->poller);
}

bool table_set_settle_doubt(struct table_set *set, size_t number, const struct cancel *cancel, struct error *err) {
    struct slot *slot = &set->slots[number];
    return !slot->poller || wait_for_look(slot, slot->doubts, cancel, err);
}

struct listing table_set_list_left_out(struct table_set *set, size_t number, struct arena *arena) {
    const struct slot *slot = &set->slots[number];
    return slot->poller ? *table_set_opened(set, number, arena)->table->listing
                        : slot->connector->list(slot->source, arena, LIST_WITH_LEFT_OUT);
}

const char *table_set_cache_folder(const struct table_set *set) {
    return set->cache_folder;
}

struct blind_spot table_set_blind_spot(struct table_set *set, size_t number) {
    const struct slot *slot = &set->slots[number];
    return slot->poller ? (struct blind_spot){0} : slot->connector->blind_spot(slot->source);
}
