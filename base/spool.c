#include "base/spool.h"

#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { MOST_IN_MEMORY = 1 << 20, COPY_SIZE = 1 << 16 };

bool spool_drain(struct spool *spool, struct error *err) {
    if (spool->limit && spool_size(spool) > spool->limit)
        return fail(err, EFBIG, "the result is larger than %zu bytes", spool->limit);
    if (spool->pending.len < MOST_IN_MEMORY || !spool->folder)
        return true;
    if (!spool->spilled) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/spool-XXXXXX", spool->folder);
        if (!folder_make(spool->folder, 0700, err))
            return false;
        if ((spool->fd = mkostemp(path, O_CLOEXEC)) < 0)
            return fail_errno(err, "cannot write the result to %s", spool->folder);
        unlink(path);
    }
    spool->spilled += spool->pending.len;
    bool ok = fd_write(spool->fd, spool->pending.bytes, spool->pending.len) ||
              fail_errno(err, "cannot write the result to %s", spool->folder);
    buf_truncate(&spool->pending, 0);
    return ok;
}

size_t spool_size(const struct spool *spool) {
    return spool->spilled + spool->pending.len;
}

ptrdiff_t spool_read(const struct spool *spool, size_t offset, void *into, size_t size) {
    size = offset < spool_size(spool) ? MIN(size, spool_size(spool) - offset) : 0;
    size_t done = 0;
    while (done < size && offset + done < spool->spilled) {
        ssize_t got = pread(spool->fd, (char *)into + done, size - done, (off_t)(offset + done));
        if (got <= 0)
            return -1;
        done += (size_t)got;
    }
    if (done < size)
        memcpy((char *)into + done, spool->pending.bytes + (offset + done - spool->spilled), size - done);
    return (ptrdiff_t)size;
}

bool spool_add_file(struct spool *spool, const char *path, struct error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, "cannot read %s", path);
    char block[COPY_SIZE];
    bool ok = true;
    for (ssize_t got; ok && (got = read(fd, block, sizeof block));) {
        buf_append(&spool->pending, block, (size_t)MAX(got, 0));
        ok = got > 0 ? spool_drain(spool, err) : fail_errno(err, "cannot read %s", path);
    }
    close(fd);
    return ok;
}

bool spool_copy_to(const struct spool *spool, int fd, struct error *err) {
    char block[COPY_SIZE];
    for (size_t offset = 0; offset < spool_size(spool); offset += sizeof block) {
        ptrdiff_t got = spool_read(spool, offset, block, sizeof block);
        if (got < 0 || !fd_write(fd, block, (size_t)got))
            return fail_errno(err, "cannot write the result");
    }
    return true;
}

uint64_t spool_hash(const struct spool *spool) {
    char block[1 << 16];
    uint64_t hash = 0;
    size_t offset = 0;
    for (ptrdiff_t got; (got = spool_read(spool, offset, block, sizeof block)) > 0; offset += (size_t)got)
        hash = XXH3_64bits_withSeed(block, (size_t)got, hash);
    return hash;
}

void spool_free(struct spool *spool) {
    if (spool->spilled)
        close(spool->fd);
    buf_free(&spool->pending);
    spool->spilled = 0;
}
