/* Compacts a landing folder in the background, at a low priority, so that no large merge holds up new messages. */
#pragma once

#include "engine/duck/db.h"

struct compactor;
struct compactor *compactor_start(const char *folder, struct db_options limits,
                                  struct error *err);            /* it borrows both */
void compactor_stop(struct compactor *compactor, bool finishes); /* its round, or else cancels it. Accepts NULL */
