/* Users' text, written into SQL so that it stays text. */
#pragma once

#include "base/buf.h"

const char *sql_name(struct arena *arena, const char *name); /* "an identifier" */
/* For SQL that people will read. */
const char *sql_name_if_needed(struct arena *arena, const char *name);
const char *sql_text(struct arena *arena, const char *text); /* 'a literal'; NULL gives NULL's keyword */
const char *sql_text_list(struct arena *arena, strings texts);
/* A list of paths for DuckDB's readers, which would otherwise take *, ? and [ for patterns. */
const char *sql_path_list(struct arena *arena, strings paths);
const char *path_without_patterns(struct arena *arena, const char *path); /* as sql_path_list() spells it */
