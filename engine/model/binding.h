/* Names and SQL in a model's definitions, resolved against its relations; private to engine/model. */
#pragma once

#include "engine/model/model.h"

enum { AGGREGATES_REFUSED, AGGREGATES_ALLOWED };

struct binding {
    struct db_call call;
    struct model *model;
};

/* Each gives NULL on failure. */
struct expr *bind_sql(struct binding *binding, const char *sql, int aggregates);
struct expr *bind_name(struct binding *binding, const char *name); /* a column or a computed column */
const char *bind_type(struct binding *binding, const struct expr *expr);
const struct field *bind_value_field(struct binding *binding, const char *name, struct expr *expr);
const struct field *bind_state_field(struct binding *binding, const char *name, const struct state_kind *kind,
                                     exprs args);

/* expr_key() with each relation spelled by its signature, so that it outlasts edits to the model. */
const char *binding_signature(struct binding *binding, const struct expr *expr);
/* Says where in which of the model's files the call's error is. Always false. */
bool binding_fail_at(struct binding *binding, const char *file, const char *path_format, ...) PRINTF_LIKE(3, 4);
