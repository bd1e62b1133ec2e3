/* Arenas, containers, text, numbers, files and errors. */
#include "tests/support/runner.h"

#include "base/background.h"
#include "base/bits.h"
#include "base/cache.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/page.h"

#include <string.h>
#include <unistd.h>

static char released[8];

static void note_release(void *name) {
    released[strlen(released)] = *(const char *)name;
}

TEST(site_empty, an_arena_lasts_until_its_last_reference_and_releases_the_latest_first) {
    struct arena *inner = arena_new(), *outer = arena_new();
    arena_defer(inner, note_release, "a");
    arena_defer(inner, note_release, "b");
    arena_keep(outer, inner);
    arena_defer(outer, note_release, "c");
    arena_free(inner);
    ck_assert_str_eq(released, "");
    arena_free(outer);
    ck_assert_str_eq(released, "cba");
    for (size_t size = 1; size < 3 << 20; size *= 3) {
        const char *bytes = arena_alloc(site.arena, size);
        ck_assert((uintptr_t)bytes % _Alignof(max_align_t) == 0 && !bytes[0] && !bytes[size - 1]);
    }
}

TEST(site_empty, a_map_and_a_bit_set_agree_with_an_array) {
    enum { KEYS = 300 };
    const char *values[KEYS] = {0};
    struct map map = {0};
    bits ever = {0};
    seed_random((uint64_t)setting("SEED", 1));
    for (int step = 0; step < 5000; step++) {
        size_t i = below(KEYS), asked = below(KEYS);
        const char *key = text("%zu", i);
        if ((values[i] = below(3) ? key : NULL))
            map_put(&map, key, key);
        else
            map_remove(&map, key);
        bits_add(site.arena, &ever, i);
        ck_assert(map_get(&map, text("%zu", asked)) == values[asked] && (!values[asked] || bits_have(ever, asked)));
    }
    size_t present = 0, visited = 0, cursor = 0;
    for (size_t i = 0; i < KEYS; i++)
        present += values[i] != NULL;
    while (map_next(&map, &cursor))
        visited++;
    ck_assert(present == map.len && present == visited);
    map_free(&map);

    bits high = {0}, both = bits_below(site.arena, 3);
    bits_add(site.arena, &high, 200);
    ck_assert(!bits_meet(high, both) && !bits_cover(both, high));
    bits_unite(site.arena, &both, high);
    ck_assert(bits_meet(high, both) && bits_cover(both, high) && bits_have(both, 2) && !bits_have(both, 3));
}

static void count_up(void *references) {
    ++*(int *)references;
}

static void count_down(void *references) {
    --*(int *)references;
}

TEST(site_empty, a_cache_drops_the_least_recently_used_and_holds_one_reference) {
    int a = 0, b = 0, c = 0;
    struct cache *cache = cache_new(25000, (struct cache_values){.retain = count_up, .release = count_down});
    cache_put(cache, "a", &a, 10000);
    cache_put(cache, "b", &b, 10000);
    count_down(cache_get(cache, "a"));
    cache_put(cache, "c", &c, 10000);
    cache_put(cache, "too large", &b, 30000);
    ck_assert(a == 1 && b == 0 && c == 1 && !cache_get(cache, "b"));
    cache_put(cache, "a", &b, 10);
    ck_assert(a == 0 && b == 1);
    cache_free(cache);
    ck_assert(!b && !c);
}

TEST(site_empty, exact_numbers_come_back_from_their_text) {
    char written[NUMBER_TEXT_SIZE];
    int128 read;
    seed_random((uint64_t)setting("SEED", 1));
    for (int round = 0; round < 2000; round++) {
        int128 value = ((int128)below(2000001) - 1000000) * power_of_ten((int)below(32));
        int scale = (int)below(20);
        ck_assert(number_parse(written, number_format(written, value, scale), scale, &read) && read == value);
    }
    static const char *const refused[] = {"", "-", "1.234", "1e3", "1 ", "999999999999999999999999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        ck_assert_msg(!number_parse(refused[i], strlen(refused[i]), 2, &read), "%s", refused[i]);
    size_t bytes;
    ck_assert(size_parse("1.5GiB", &bytes) && bytes == 3U << 29 && !size_parse("many", &bytes));
}

TEST(site_empty, text_is_cut_checked_and_escaped_by_whole_characters) {
    ck_assert_uint_eq(text_clip("aé😀", 6), 3);
    static const char *const bad[] = {"a\xC3", "a\xC0\x80", "a\xED\xA0\x80", "a\xF4\x90\x80\x80", "a\x80"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_uint_eq(utf8_valid_length(bad[i], strlen(bad[i])), 1);
    ck_assert_str_eq(percent_encode(site.arena, "a/é%\n", "/"), "a%2Fé%25%0A");
    ck_assert_str_eq(percent_decode(site.arena, "a%2Fé%25%0a"), "a/é%\n");
    ck_assert(!percent_decode(site.arena, "%00") && !percent_decode(site.arena, "%2"));
    ck_assert(name_listed("B", "a b") && !name_listed("b", "ab bc"));
    /* XXH128 of no bytes, as its makers publish it. Stores depend on this function. */
    ck_assert_str_eq(digest_of(site.arena, ""), "99aa06d3014798d86001c324468d497f");

    struct buf out = {.arena = site.arena};
    PAGE_ADD(&out, "<!-- a -->\nno\n<!-- b -->\n<p title=\"{x}\">{xy}</p>\n<!-- c -->\nno", "b", "xy", "{x}<&", "x",
             "\"");
    ck_assert_str_eq(out.bytes, "<p title=\"&#34;\">{x}&#60;&#38;</p>\n");
}

TEST(site_empty, a_spool_reads_the_same_from_memory_and_from_its_file) {
    enum { LINES = 300000, LENGTH = 8 };
    struct spool spool = {.folder = site.root, .limit = (size_t)LINES * LENGTH};
    struct error err;
    bool drained = true;
    for (int i = 0; i < LINES; i++) {
        buf_printf(&spool.pending, "%07d\n", i);
        drained &= spool_drain(&spool, &err);
    }
    ck_assert(drained && spool.spilled && spool.pending.len);
    char line[2 * LENGTH + 1] = "";
    size_t across = spool.spilled / LENGTH - 1;
    ck_assert_int_eq(spool_read(&spool, across * LENGTH, line, sizeof line - 1), sizeof line - 1);
    ck_assert_str_eq(line, text("%07zu\n%07zu\n", across, across + 1));
    ck_assert_int_eq(spool_read(&spool, spool_size(&spool) - 3, line, LENGTH), 3);
    buf_byte(&spool.pending, 'x');
    ck_assert(!spool_drain(&spool, &err) && err.code == EFBIG);
    spool_free(&spool);
}

TEST(site_empty, paths_resolve_without_entering_what_they_must_avoid) {
    struct error err;
    strings links = {0};
    sh("mkdir -p a/b mount; touch a/f mount/g; ln -s a/b in; ln -s mount/g out; ln -s loop loop; chmod 640 a/f");
    const char *avoid = text("%s/mount", site.folder), *file = text("%s/a/f", site.folder);
    ck_assert_str_eq(path_resolve(site.arena, text("%s/in/.././f", site.folder), avoid, &links, &err), file);
    ck_assert_uint_eq(links.len, 1);
    ck_assert(!path_resolve(site.arena, text("%s/out", site.folder), avoid, NULL, &err) && err.code == EDEADLK);
    ck_assert(!path_resolve(site.arena, text("%s/loop", site.folder), avoid, NULL, &err) && err.code == ELOOP);
    ck_assert(!path_below("/a/bc", "/a/b") && text_equal(path_below("/a/b/c", "/a/b"), "c"));
    ck_assert_str_eq(path_join(site.arena, path_join(site.arena, "/", "a"), "b"), "/a/b");

    ck_assert(file_replace(file, "new", 3, &err) && file_create(file, "ignored", &err));
    ck_assert_str_eq(sh("stat -c %%a a/f; cat a/f; ls -A a"), "640\nnewb\nf\n");
    ck_assert(!file_read(file, 2, &(struct buf){.arena = site.arena}, &err) && err.code == EFBIG);
}

TEST(site_empty, an_error_tells_its_place_and_a_cancel_its_cause) {
    struct error err;
    struct buf out = {.arena = site.arena};
    error_set(&err, EINVAL, "no %s", "colour");
    error_prefix(&err, "keys");
    error_in_file(&err, "f.json");
    error_at_offset(&err, "a\néx", 4);
    error_suggest(&err, "colour", (const char *[]){"size", "color"}, 2);
    error_describe(&err, &out);
    ck_assert(text_starts(out.bytes, "f.json:2:2: keys: no colour\n") && strstr(err.hint, "color"));

    struct cancel parent = {0}, child = {.parent = &parent};
    ck_assert(cancel_allows(&child, &err) && !cancel_fired(NULL));
    parent.deadline = clock_seconds();
    ck_assert(!cancel_allows(&child, &err) && err.code == ETIMEDOUT);
    pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&held);
    ck_assert(!cancel_lock(&(struct cancel){.requested = true}, &held, &err) && err.code == ECANCELED);
    pthread_mutex_unlock(&held);
}

TEST(site_empty, doubles_are_spelled_as_duckdb_spells_them) {
    struct error err;
    grid rows;
    struct db *db = db_open((struct db_options){0}, &err);
    ck_assert(db_query((struct db_call){.db = db, .arena = site.arena, .err = &err},
                       "SELECT unnest([x, -x, round(x, 2), 2 ** (i % 90 - 30), 10 ** (i % 40 - 20), nextafter(10 ** (i "
                       "% 40 - 20), 0)]) FROM"
                       " (SELECT i, hash(i) / 2 ** 64 * 10 ** (i % 26 - 8) AS x FROM range(20000) r(i)) UNION ALL"
                       " SELECT unnest([5e-324, 1e308, 0, 'inf', 'nan']::DOUBLE[])",
                       &rows));
    EACH (row, rows) {
        char spelled[NUMBER_TEXT_SIZE];
        real_format(spelled, strtod((*row)[0], NULL));
        if (!text_equal(spelled, (*row)[0]))
            ck_abort_msg("%s is spelled %s", (*row)[0], spelled);
    }
    db_close(db);
}

static atomic_int rounds;

static void *count_rounds(void *background) {
    do
        rounds++;
    while (background_rest(background, 3600));
    return NULL;
}

TEST(site_empty, a_background_thread_rests_until_it_is_woken_or_stopped) {
    struct background background = {0};
    ck_assert(background_start(&background, count_rounds, &background, &(struct error){0}));
    while (rounds < 3) {
        pthread_cond_signal(&background.woken);
        clock_sleep(0.001);
    }
    background_stop(&background);
    ck_assert(cancel_fired(&background.stop));
    ck_assert(!background_rest(&background, 3600));
}
