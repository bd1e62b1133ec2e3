#include "engine/source/zstd_file.h"

#include <stdio.h>
#include <zstd.h>

enum { CHUNK = 1 << 16 };

static bool unpack(struct db_call call, const char *name, ZSTD_DCtx *decoder, FILE *from, FILE *to) {
    char packed[CHUNK], plain[CHUNK];
    size_t expected = 0; /* of the current frame; 0 between frames */
    for (ZSTD_inBuffer in = {.src = packed}; (in.size = fread(packed, 1, sizeof packed, from)); in.pos = 0) {
        while (in.pos < in.size) {
            ZSTD_outBuffer out = {.dst = plain, .size = sizeof plain};
            if (ZSTD_isError(expected = ZSTD_decompressStream(decoder, &out, &in)))
                return fail(call.err, EINVAL, "cannot read %s as zstd: %s", name, ZSTD_getErrorName(expected));
            if (fwrite(plain, 1, out.pos, to) != out.pos)
                return fail_errno(call.err, "cannot unpack %s", name);
            if (!cancel_allows(call.cancel, call.err))
                return false;
        }
    }
    if (ferror(from))
        return fail_errno(call.err, "cannot read %s", name);
    if (!expected)
        return true;
    error_set(call.err, EINVAL, "cannot read %s: unexpected end of file", name);
    error_hint(call.err, "it may be only half written");
    return false;
}

bool zstd_file_unpack(struct db_call call, const struct part *file, const char *path) {
    FILE *from = fopen(file->path, "rbe"), *to = from ? fopen(path, "we") : NULL;
    ZSTD_DCtx *decoder = ZSTD_createDCtx();
    bool ok =
        (to || fail_errno(call.err, "cannot unpack %s", file->name)) && unpack(call, file->name, decoder, from, to);
    if (to && fclose(to) != 0 && ok)
        ok = fail_errno(call.err, "cannot unpack %s", file->name);
    if (from)
        fclose(from);
    ZSTD_freeDCtx(decoder);
    return ok;
}
