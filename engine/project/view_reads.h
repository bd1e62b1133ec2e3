/* Which tables a view could read, told from its words alone: so it is known before any of them has been opened. */
#pragma once

#include "engine/project/manifest.h"
#include "engine/sql/token.h"

enum { MOST_VIEW_DEPTH = 32 }; /* of views on views */

void views_find_tables(struct manifest *manifest); /* sets each view's `tables` */
/* The tables behind the views that some token names. The manifest has a definition. */
bits views_tables_behind(const struct manifest *manifest, struct arena *arena, const struct tokens *tokens);
