#include "engine/lake/deletion_vector.h"

#include "base/file.h"
#include "base/text.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <roaring/roaring.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

enum { UUID_IN_Z85 = 20, WORD = 4, PORTABLE_MAGIC = 1681511377, LARGEST_VECTOR = 256 << 20 };

/* ZeroMQ's base 85. Nothing is added for text that is not of that kind. */
static void decode_z85(const char *text, struct buf *bytes) {
    static const char digits[] =
        "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
    if (strlen(text) % 5 || text[strspn(text, digits)])
        return;
    while (*text) {
        uint32_t word = 0;
        for (int i = 0; i < 5; i++)
            word = word * 85 + (uint32_t)(strchr(digits, *text++) - digits);
        buf_append(bytes, &(uint32_t){htobe32(word)}, WORD);
    }
}

/* NULL if the place is malformed. */
static const char *location_of(struct arena *arena, struct vector_place place) {
    if (text_equal(place.storage, "p"))
        return percent_decode(arena, place.where);
    size_t length = strlen(place.where);
    struct buf uuid = {.arena = arena}, path = uuid;
    if (text_equal(place.storage, "u") && length >= UUID_IN_Z85)
        decode_z85(place.where + length - UUID_IN_Z85, &uuid);
    if (!uuid.len)
        return NULL;
    buf_append(&path, place.where, length - UUID_IN_Z85);
    buf_separate(&path, "/");
    buf_add(&path, "deletion_vector_");
    for (size_t i = 0; i < uuid.len; i++)
        buf_printf(&path, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", (unsigned char)uuid.bytes[i]);
    buf_add(&path, ".bin");
    return path.bytes;
}

static uint32_t word_at(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, WORD);
    return word;
}

/* In a file, a vector stands between its size and its checksum. NULL on failure. */
static const char *read_stored(struct remote_call call, const struct lake_folder *folder, struct vector_place place) {
    const char *location = location_of(call.arena, place);
    struct lake_object object;
    if (!location)
        error_set(call.err, EINVAL, "a deletion vector of %s has the storage type \"%s\" or a path that cannot be read",
                  folder->name, place.storage);
    if (!location || !lake_folder_locate(call, folder, location, "", -1, &object) ||
        !lake_object_fetch(call, folder, object))
        return NULL;
    size_t size = (size_t)place.size, framed = WORD + size + WORD;
    char *bytes = arena_alloc(call.arena, framed);
    int fd = open(object.path, O_RDONLY | O_CLOEXEC);
    bool is_whole = fd >= 0 && pread(fd, bytes, framed, place.offset < 0 ? 1 : place.offset) == (ssize_t)framed &&
                    be32toh(word_at(bytes)) == size &&
                    be32toh(word_at(bytes + WORD + size)) == crc32_z(0, (const Bytef *)bytes + WORD, size);
    if (fd >= 0)
        close(fd);
    if (!is_whole)
        error_set(call.err, EINVAL, "%s is damaged: a vector's size or checksum is wrong", object.name);
    return is_whole ? bytes + WORD : NULL;
}

struct lines {
    FILE *out;
    uint64_t high;
    int64_t left; /* of those that the log promises */
};

static bool write_position(uint32_t low, void *context) {
    struct lines *lines = context;
    return lines->left-- > 0 && fprintf(lines->out, "%" PRIu64 "\n", lines->high << 32 | low) > 0;
}

/* Roaring's portable format for 64 bits: a count of buckets, and for each its high half and a bitmap of 32 bits. */
static bool write_positions(const char *bytes, size_t size, struct lines *lines) {
    size_t at = WORD + sizeof(uint64_t);
    if (size < at || le32toh(word_at(bytes)) != PORTABLE_MAGIC)
        return false;
    for (uint32_t buckets = le32toh(word_at(bytes + WORD)); buckets; buckets--) {
        size_t length =
            at + WORD < size ? roaring_bitmap_portable_deserialize_size(bytes + at + WORD, size - at - WORD) : 0;
        roaring_bitmap_t *bitmap = length ? roaring_bitmap_portable_deserialize_safe(bytes + at + WORD, length) : NULL;
        if (!bitmap)
            return false;
        lines->high = le32toh(word_at(bytes + at));
        bool ok = roaring_iterate(bitmap, write_position, lines);
        roaring_bitmap_free(bitmap);
        if (!ok)
            return false;
        at += WORD + length;
    }
    return lines->left == 0;
}

static bool decode_to(struct remote_call call, const struct lake_folder *folder, struct vector_place place,
                      const char *path) {
    struct buf in_place = {.arena = call.arena};
    bool is_in_place = text_equal(place.storage, "i");
    if (is_in_place)
        decode_z85(place.where, &in_place);
    if (place.size < 0 || place.size > (is_in_place ? (int64_t)in_place.len : LARGEST_VECTOR))
        return fail(call.err, EINVAL, "a deletion vector of %s has a wrong size, or more than %d MB", folder->name,
                    LARGEST_VECTOR >> 20);
    const char *bytes = is_in_place ? buf_text(&in_place) : read_stored(call, folder, place),
               *draft = arena_printf(call.arena, "%s.%d", path, gettid());
    if (!bytes || !folder_make(path_folder(call.arena, path), 0700, call.err))
        return false;
    struct lines lines = {.out = fopen(draft, "we"), .left = place.cardinality};
    if (!lines.out)
        return fail_errno(call.err, "cannot write %s", draft);
    bool is_valid = write_positions(bytes, (size_t)place.size, &lines), is_written = !ferror(lines.out);
    bool ok = ((fclose(lines.out) == 0 && is_written) || fail_errno(call.err, "cannot write %s", draft)) &&
              (is_valid ||
               fail(call.err, EINVAL, "a deletion vector of %s is damaged, or is not in Roaring's portable format",
                    folder->name)) &&
              file_sync(draft, call.err) && (rename(draft, path) == 0 || fail_errno(call.err, "cannot write %s", path));
    unlink(draft);
    return ok;
}

const struct lake_deletes *deletion_vector_list(struct remote_call call, struct arena *lasting,
                                                const struct lake_folder *folder, struct vector_place place) {
    call.arena = arena_new();
    const char *id = digest_of(lasting,
                               arena_printf(call.arena, "%s%s@%" PRId64, place.storage, place.where, place.offset)),
               *path = CONCAT(lasting, folder->own_folder, "/" DELETES_FOLDER "/", id);
    bool ok = access(path, F_OK) == 0 || decode_to(call, folder, place, path);
    arena_free(call.arena);
    struct lake_deletes deletes = {.kind = DELETES_LISTED,
                                   .object = {.name = path, .path = path, .version = id, .size = -1}};
    return ok ? arena_copy(lasting, &deletes, sizeof deletes) : NULL;
}
