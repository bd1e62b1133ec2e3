/* An answer's steps and operators as a flame graph in SVG. It holds no script, and no text of the user's. */
#pragma once

#include "engine/query/answer.h"

void flame_write(const struct answer *answer, struct buf *out);
