/* A model and its indexes, bound to the tables. Immutable.
 * In its expressions, relation 0 is the fact table and each join comes after those that it goes through. */
#pragma once

#include "base/bits.h"
#include "engine/measure/measure.h"
#include "engine/source/table.h"
#include "engine/sql/periods.h"
#include "meta/index_def.h"
#include "meta/model_def.h"

typedef uint64_t relation_set;
#define RELATION(n) (UINT64_C(1) << (n))
#define FACT RELATION(0)
#define MATCHED_COLUMN "#matched"

/* A column that cuboids can hold: a value of each row, or the state of an aggregate. */
struct field {
    size_t id;
    const char *name; /* for messages */
    const char *key;  /* expr_key() or state_key() */
    const char *type;
    const char *stored; /* its name in cuboid files: a hash of all that defines it */
    relation_set relations;

    struct expr *expr; /* of a value */
    enum grain grain;  /* if it is the start of the period that `subject` lies in */
    struct expr *subject;
    const char *subject_type;

    const struct state_kind *kind; /* of a state */
    exprs args;
};
typedef VEC(const struct field *) fields;

struct join_key {
    struct expr *outer, *own; /* over earlier relations; over this one */
    const char *outer_type, *own_type;
};

struct relation {
    const char *alias;
    const struct join_def *def; /* NULL for the fact table */
    const struct table *table;
    VEC(struct join_key) keys;
    relation_set needs; /* itself and those that it is joined through */
    const char *signature;
    const char *version;         /* of a lookup: differs whenever a row's match may */
    const struct field *matched; /* whether a row found a match */
};

struct named_expr {
    const char *name;
    struct expr *expr;
    fields fields; /* a dimension's one field; a measure's states */
};
typedef VEC(struct named_expr) named_exprs;

struct index {
    const struct index_def *def;
    const char *full_name; /* model/index */
    fields keys;           /* the values that it holds, sort keys first */
    size_t sort_key_count;
    fields states;
    const struct field *shard;
    bits holds;
    relation_set relations; /* that its fields need */
    relation_set joins;     /* the fact table, and those whose matched flags it holds */
    const char *keys_digest;
};

struct segmenting {
    struct expr *time; /* the column whose range is recorded for each slice; NULL for one segment */
    const char *time_type;
    struct expr *day; /* equal for rows of one day; the segment follows from this and `by` */
    struct expr *by;
    const char *by_type;
    relation_set relations; /* that these and the model's filter need */
    const char *signature;  /* of the filter too: it tells which rows a slice has */
};

struct model {
    const char *name, *time_zone;
    const struct model_def *def;
    VEC(struct relation) relations;
    named_exprs computed, dimensions, measures;
    struct map fields; /* by key */
    const struct field *row_count;
    struct expr *filter; /* on the rows that are built, after the joins; or NULL */
    struct segmenting segmenting;
    VEC(struct index) indexes;
};

struct model_sources {
    const struct project_def *project;
    const struct table *const *tables; /* in the order of the project's */
};

/* The call's instance must have the tables' schemas. The result lives in its arena, and borrows the rest. */
struct model *model_bind(struct db_call call, struct model_sources sources, const char *name,
                         const struct model_def *def);
/* The same model on later tables with the same columns. It lives in the arena, and borrows the rest. */
struct model *model_on_tables(struct arena *arena, const struct model *model, struct model_sources sources);
/* SQL in a definition that is a condition on one table, as relation 0. */
struct expr *model_bind_condition(struct db_call call, const struct table *table, const char *sql);
/* Leaves the model without indexes if it fails. */
bool model_bind_indexes(struct db_call call, struct model *model, const struct indexes_def *def);

/* For trying out a definition, on a model that the caller has bound itself. The model gains the fields, and no name. */
bool model_try_dimension(struct db_call call, struct model *model, const char *sql, struct named_expr *dimension);
bool model_try_measure(struct db_call call, struct model *model, const char *sql, struct named_expr *measure);

const struct named_expr *named_expr_find(named_exprs list, const char *name);
strings named_expr_names(struct arena *arena, named_exprs list);
relation_set expr_relations(const struct expr *expr); /* those below 64 that its columns belong to */
relation_set model_all_relations(const struct model *model);
relation_set model_with_needs(const struct model *model, relation_set relations); /* and those that they go through */
