/* A run's content, as the kernel sees it. */
#include "fs/mount/runs.h"

#include <string.h>
#include <unistd.h>

#define KNOWN_SIZE_SECONDS 3600.0
enum { PAGE = 4096, MOST_PUSHED = 1 << 16 };

/* Readers see only these; NAME.error has the cause. */
static int errno_for(const struct error *err) {
    static const int kept[] = {EACCES, ETIMEDOUT, EFBIG, ENOMEM, ENOSPC, EAGAIN};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (err->code == kept[i])
            return err->code;
    return EINVAL;
}

/* For a computed run. Returns an errno value, or 0. */
static int find_content(struct mount *mount, struct node *node, bool may_encode) {
    struct file_run *run = node->run;
    struct spool written = {0};
    const struct spool *content = &node->own_content;
    struct error err = {0};
    if (node->output >= ANSWER_FORMAT_COUNT)
        content_write_sibling(&run->content, &mount->tree, &run->what, node->output, &written.pending);
    else
        content = content_bytes(&run->content, node->output, may_encode, &err);
    pthread_mutex_lock(&mount->nodes->lock);
    if (!node->content && content) {
        node->own_content = written;
        node->content = content;
        written = (struct spool){0};
    }
    if (err.code && !content_failure(&run->content)) /* the error file has more to say now, so it needs a new node */
        run->nodes[OUTPUT_ERROR] = NULL;
    pthread_mutex_unlock(&mount->nodes->lock);
    spool_free(&written);
    if (content)
        return 0;
    return run->what.kind == VIRTUAL_REPORT && err.code == EIO ? EIO : errno_for(&err);
}

static const struct spool *known_content(struct mount *mount, struct node *node, bool *computed) {
    pthread_mutex_lock(&mount->nodes->lock);
    const struct spool *content = node->content;
    *computed = node->run->computed;
    pthread_mutex_unlock(&mount->nodes->lock);
    return content;
}

/* An unknown size is 1: some readers take 0 at its word, and never read. */
double output_attributes(struct mount *mount, struct node *node, struct stat *status) {
    bool computed;
    const struct spool *content = known_content(mount, node, &computed);
    if (!content && computed && find_content(mount, node, false) == 0)
        content = known_content(mount, node, &computed);
    struct timespec time = node->run->began;
    *status = (struct stat){.st_ino = node->inode,
                            .st_mode = S_IFREG | 0444,
                            .st_nlink = 1,
                            .st_uid = getuid(),
                            .st_gid = getgid(),
                            .st_size = content ? (off_t)spool_size(content) : 1,
                            .st_blksize = PAGE,
                            .st_atim = time,
                            .st_mtim = time,
                            .st_ctim = time};
    status->st_blocks = (status->st_size + 511) / 512;
    return content ? KNOWN_SIZE_SECONDS : 0;
}

/* Putting the end of the content in the page cache grows the kernel's idea of the size, which sendfile() goes by.
 * A small result is put there whole, and then needs no read. */
static void announce_size(struct mount *mount, struct node *node) {
    size_t size = spool_size(node->content), from = size > MOST_PUSHED ? size - 1 : 0;
    if (!size || atomic_exchange(&node->size_announced, true))
        return;
    char last;
    struct fuse_bufvec bytes = FUSE_BUFVEC_INIT(size - from);
    bytes.buf[0].mem = from ? &last : node->content->pending.bytes;
    if (!from || spool_read(node->content, from, &last, 1) == 1)
        fuse_lowlevel_notify_store(mount->session, node->id, (off_t)from, &bytes, 0);
}

void output_reply(struct mount *mount, struct waiter *waiter) {
    bool computed;
    int error = known_content(mount, waiter->node, &computed) ? 0 : find_content(mount, waiter->node, true);
    if (!waiter->opens) {
        struct stat status;
        double lasts = output_attributes(mount, waiter->node, &status);
        fuse_reply_attr(waiter->req, &status, lasts);
    } else if (error) {
        fuse_reply_err(waiter->req, error);
    } else {
        announce_size(mount, waiter->node);
        waiter->file.keep_cache = waiter->file.noflush = true;
        waiter->file.fh = ++mount->outputs_opened;
        fuse_reply_open(waiter->req, &waiter->file);
    }
}
