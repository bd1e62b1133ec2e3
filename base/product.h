/* Names and limits that the engine and its doors must agree on. */
#pragma once

#define STORE_FOLDER ".cuboidfs" /* in the workspace, unless it is told otherwise */
enum { SQL_SIZE_LIMIT = 8 << 20 };
