/* HTML from a template. A line "<!-- NAME -->" starts each of its parts, and {key} stands for a value. */
#pragma once

#include "base/buf.h"

/* Appends a part. The words are its name, then keys and their values, then NULL. Values are text, and are escaped.
 * The template is ours: it must have the part, and the words every key that the part has. */
void page_add(struct buf *out, const char *page, const char *const *words);
#define PAGE_ADD(out, page, ...) page_add(out, page, (const char *const[]){__VA_ARGS__, NULL})
