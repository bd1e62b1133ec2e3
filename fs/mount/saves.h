/* Saves of SQL files through the mount. Until one is closed, results are those of the text before it. */
#pragma once

#include "fs/mount/request.h"

/* The handle was opened for writing, without O_TRUNC; `truncates` says that its opener asked for that. Emptying a
 * file makes ext4 write it out on close, which costs more than a query, so the old text is only cut off later. */
void save_opened(struct nodes *nodes, struct node *node, int fd, bool truncates);
ssize_t save_write(struct nodes *nodes, struct node *node, int fd, const char *bytes, size_t size, off_t offset);
void save_flushed(struct nodes *nodes, struct node *node);
void save_released(struct nodes *nodes, struct node *node, int fd);
/* Carries out a truncation that was put off. Anything that depends on the file's size calls this first. */
void save_catch_up(struct nodes *nodes, struct node *node);
void save_adjust_size(struct nodes *nodes, const struct node *node, struct stat *status);

struct saved_sql {
    struct buf text;
    const char *version; /* differs for each save; NULL while the next one is under way */
    bool readable;       /* by the caller; if not, it has no text */
};
/* Reads an SQL file in the request's folder. False if there is no such regular file. */
bool save_read(const struct request *request, const char *name, struct saved_sql *sql);
