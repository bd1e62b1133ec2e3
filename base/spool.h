/* Bytes that are written once and then read by any thread: in memory while few, in a nameless file after that. */
#pragma once

#include "base/error.h"

struct spool {
    const char *folder; /* where to spill, or NULL for never; borrowed */
    struct buf pending; /* writers append here, and call spool_drain() now and then */
    size_t spilled;
    size_t limit; /* past which draining fails with EFBIG; 0 for none */
    int fd;       /* open when spilled > 0 */
};

bool spool_drain(struct spool *spool, struct error *err);
size_t spool_size(const struct spool *spool);
/* Copies up to size bytes from offset. Returns how many, or -1 with errno set. */
ptrdiff_t spool_read(const struct spool *spool, size_t offset, void *into, size_t size);
bool spool_add_file(struct spool *spool, const char *path, struct error *err);
bool spool_copy_to(const struct spool *spool, int fd, struct error *err);
uint64_t spool_hash(const struct spool *spool); /* of its bytes */
void spool_free(struct spool *spool);
