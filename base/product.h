/* Names and limits that the engine and its doors must agree on. */
#pragma once

#define STORE_FOLDER ".cuboidfs" /* in the workspace, unless it is told otherwise */
#define USERS_FILE "users.json"  /* likewise */
#define PRIVATE_MARK '~'         /* before an account's name, for its own folder in a project */
enum { SQL_SIZE_LIMIT = 8 << 20 };
