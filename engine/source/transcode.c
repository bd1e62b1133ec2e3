#include "engine/source/transcode.h"

#include "base/text.h"

#include <iconv.h>
#include <stdio.h>
#include <string.h>

enum { CHUNK = 1 << 14, MOST_GROWTH = 4 };

bool gzip_ended_well(gzFile file, const char *name, struct error *err) {
    int code;
    const char *message = gzerror(file, &code), *after_path = strrchr(message, ':');
    if (code == Z_OK)
        return true;
    error_set(err, code == Z_ERRNO ? EIO : EINVAL, "cannot read %s: %s", name, after_path ? after_path + 2 : message);
    error_hint(err, "it may be only half written");
    return false;
}

static bool convert(struct db_call call, iconv_t converter, gzFile from, FILE *to, const struct part *file,
                    const char *encoding) {
    struct error *err = call.err;
    char in[CHUNK], out[CHUNK * MOST_GROWTH];
    size_t held = 0, line = 1;
    for (bool first = true;; first = false) {
        int got = gzread(from, in + held, (unsigned)(sizeof in - held));
        if (!cancel_allows(call.cancel, err) || (got <= 0 && !gzip_ended_well(from, file->name, err)))
            return false;
        if (got <= 0 && !held)
            return true;
        char *in_at = in, *out_at = out;
        size_t out_left = sizeof out;
        held += (size_t)got;
        bool valid = iconv(converter, &in_at, &held, &out_at, &out_left) != (size_t)-1 || (got && errno == EINVAL);
        size_t made = (size_t)(out_at - out), mark = first ? utf8_bom_length(out, made) : 0;
        for (size_t i = 0; i < made; i++)
            line += out[i] == '\n';
        if (!valid)
            return fail(err, EINVAL, "%s, line %zu: this is not %s text; check its \"encoding\"", file->name, line,
                        encoding);
        if (fwrite(out + mark, 1, made - mark, to) != made - mark)
            return fail_errno(err, "cannot convert %s", file->name);
        memmove(in, in_at, held);
    }
}

static bool open_converter(const char *encoding, iconv_t *converter, struct error *err) {
    *converter = iconv_open("UTF-8", name_equal(encoding, "latin-1") ? "latin1" : encoding);
    if ((intptr_t)*converter != -1)
        return true;
    error_set(err, EINVAL, "csv.encoding: unknown encoding \"%s\"", encoding);
    error_hint(err, "iconv --list names them; common ones are windows-1252, latin1, utf-16 and shift_jis");
    return false;
}

bool transcode_knows(const char *encoding, struct error *err) {
    iconv_t converter;
    return open_converter(encoding, &converter, err) && iconv_close(converter) == 0;
}

bool transcode(struct db_call call, const struct part *file, const char *encoding, const char *path) {
    struct error *err = call.err;
    iconv_t converter;
    if (!open_converter(encoding, &converter, err))
        return false;
    gzFile from = gzopen(file->path, "rbe");
    FILE *to = from ? fopen(path, "we") : NULL;
    bool ok =
        (to || fail_errno(err, "cannot convert %s", file->name)) && convert(call, converter, from, to, file, encoding);
    if (to && fclose(to) != 0 && ok)
        ok = fail_errno(err, "cannot convert %s", file->name);
    if (from)
        gzclose(from);
    iconv_close(converter);
    return ok;
}
