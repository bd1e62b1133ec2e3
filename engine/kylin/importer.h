/* The state of an import. Private to this folder. All of it lives in the call's arena. */
#pragma once

#include "base/map.h"
#include "base/tidy.h"
#include "engine/duck/db.h"
#include "engine/kylin/import.h"

struct importer {
    struct db_call call; /* on an instance of its own, where expressions are tried */
    const char *metadata;
    struct import_account *account;
    json_t *models, *plans; /* by their files' stems */
    struct map tables;      /* Kylin's descriptions, by SCHEMA.TABLE in lower case */
    strings table_keys;     /* as Kylin spells them */
};

/* One of a model's tables. */
struct kylin_relation {
    const char *kylin_alias, *alias;
    json_t *table; /* its description, or NULL */
};

struct kylin_computed {
    const char *name;
    json_t *source;
    const char *spelled_out; /* without other computed names; NULL unless it is carried over */
};

struct kylin_measure {
    strings names;  /* ours, for it */
    strings ranked; /* the columns of a TOP_N */
};

struct conversion {
    struct importer *importer;
    struct arena *arena;
    const char *name;
    json_t *source, *model, *indexes;
    VEC(struct kylin_relation) relations;
    VEC(struct kylin_computed) computed;
    struct map columns, measures; /* by id: ALIAS.COLUMN, and a struct kylin_measure */
    struct map converted;         /* by ALIAS.COLUMN: our name for it, once it has been tried */
    size_t index_count;
};

static inline const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* import.c */
void account_add(struct arena *arena, strings *list, const char *line); /* once */
void leave_out(struct conversion *conversion, const char *format, ...) PRINTF_LIKE(2, 3);
const char *id_of(struct arena *arena, const json_t *id); /* as a key */
void add_once(json_t *names, const char *name);

/* metadata.c */
json_t *object_read(struct db_call call, const char *path);
bool metadata_read(struct importer *importer, const char *our_project); /* its models, plans and tables */

/* tables.c */
const char *duckdb_type_for(struct arena *arena, const char *kylin_type); /* or NULL */
json_t *table_described(struct importer *importer, const char *key);      /* or NULL */
/* Adds it to project.json, unless that has it. Gives its key there. */
const char *table_add(struct importer *importer, json_t *project, const char *key);
void tables_add_unmodelled(struct importer *importer,
                           json_t *project); /* those whose files it has; it lists the rest */
void tables_choose_default_schema(struct arena *arena, json_t *project); /* if all are in one */

/* expressions.c. Each gives NULL if it cannot be carried over, and the call's error then says why. */
const char *expression_convert(struct conversion *conversion, const char *sql, const char **spelled_out,
                               const char **type);
const char *column_convert(struct conversion *conversion, const char *reference); /* ALIAS.COLUMN, as a list names it */
const char *column_sql(struct conversion *conversion, const char *reference); /* the same, in Kylin's SQL; never NULL */

bool model_convert(struct conversion *conversion, json_t *project); /* model.c; false once it has said why not */
void measures_convert(struct conversion *conversion);               /* measures.c */
void plan_convert(struct conversion *conversion, json_t *plan);     /* plan.c */
