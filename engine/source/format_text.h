/* A file's format as the catalog keeps it. Every release's text can be read. */
#pragma once

#include "engine/source/table.h"

const char *format_to_text(struct arena *arena, const struct file_format *format);
struct file_format *format_from_text(struct arena *arena, const char *text);
