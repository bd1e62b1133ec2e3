/* A workspace in a temporary folder, with one project called shop. Each test is a process, so this is global. */
#pragma once

#include "base/file.h"
#include "base/text.h"
#include "engine/api/internal.h"
#include "engine/api/statement.h"

#include <check.h>
#include <jansson.h>

extern struct site {
    struct arena *arena;
    const char *root, *workspace, *folder; /* the last is the project's */
    struct engine_options options;
    struct engine *engine;
    struct project *project;
    struct principal reader; /* who asks */
} site;

#define text(...) arena_printf(site.arena, __VA_ARGS__)
#define ck_assert_has(haystack, needle) assert_has(haystack, needle, __FILE__, __LINE__)
void assert_has(const char *haystack, const char *needle, const char *file, int line);

void sites_begin(void); /* once, around all tests */
void sites_end(void);
void site_empty(void);
void site_shop(void);       /* a copy of tests/shop with its data, not yet built */
void site_built_shop(void); /* one that all tests share, and none may change */
/* Three months of sales in a file each, a lookup table, and a model with two indexes; not yet built. */
void site_small(void);
void site_close(void);
void site_reopen(void);

/* Paths are from the project's folder. In JSON, ` stands for ". */
void put(const char *path, const char *content);
void put_json(const char *path, const char *content);
void put_rows(const char *path, const char *query); /* by rename, in the format of its suffix */
void edit(const char *path, const char *old, const char *new);
const char *slurp(const char *path);
/* Runs a script in the project's folder, where $C is the program. Gives all that it prints. */
const char *shell(int *status, const char *script);
const char *sh(const char *format, ...) PRINTF_LIKE(1, 2); /* it must succeed */

bool try_ctl(const char *model, const char *command, struct error *err);
size_t ctl(const char *model, const char *command); /* gives the count of cuboids written */
const char *status_file(const char *model, const char *name);
const char *problems(void); /* of all the definitions */

struct reply {
    const char *error; /* NULL for none */
    int code;
    const char *csv, *route, *plan_text;
    json_t *plan;
    columns columns;
    grid rows;
};
const struct session *site_session(struct arena *arena);                  /* of the site's reader, on its project */
struct answer *site_execute(const char *sql, struct execution execution); /* any thread may; the caller frees it */
struct reply reply_of(struct answer *answer);                             /* it frees the answer */
struct reply ask(const char *sql);
struct reply ask_in(const char *model, const char *sql);
const char *ask_as(const char *format, const char *sql);
/* Makes this path the project's one table, t, and reads it. The options are more keys, each after a comma. */
struct reply read_in_format(int format, const char *path, const char *options);
#define read_as(path, options) read_in_format(1, path, options)
/* Plain DuckDB on the project's files. */
struct reply peer(const char *sql);
/* The same, for many queries; the caller closes it. It gets the tables that `only_for` names, or with NULL all. */
struct db *peer_open(const char *only_for, bool optimizes);
struct reply peer_on(struct db *db, const char *sql);
/* NULL if names, types and rows agree; floats may differ by this share. */
const char *difference(struct reply got, struct reply wanted, bool ordered, double tolerance);

/* The answer is the peer's, and came by this route; "any" takes any. */
#define expect(route, sql) expect_same(route, sql, sql, __FILE__, __LINE__)
#define expect_like(route, sql, reference) expect_same(route, sql, reference, __FILE__, __LINE__)
struct reply expect_same(const char *route, const char *sql, const char *reference, const char *file, int line);
const char *rejection(struct reply reply, const char *index, const char *key);
#define reason(reply, index) rejection(reply, index, "reason")
const char *engine_of(struct reply reply);
long long native_scans(struct reply reply);
const char *only_index(struct reply reply);
long long segment_count(struct reply reply, const char *key);

/* A generator of its own, so that a seed means the same everywhere. */
void seed_random(uint64_t seed);
size_t below(size_t limit);
#define ONE_OF(...) ((const char *[]){__VA_ARGS__})[below(sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))]
long setting(const char *variable, long fallback);
