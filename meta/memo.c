#include "meta/memo.h"

#include "base/text.h"

bool memo_load(struct memo_topic topic, struct map *memos, struct error *err) {
    grid rows;
    if (!catalog_query(topic.catalog, memos->arena, &rows, err,
                       "SELECT key, text FROM memo WHERE project = ? AND topic = ?", "tt", topic.project, topic.topic))
        return false;
    EACH (row, rows)
        map_put(memos, (*row)[0], (*row)[1]);
    return true;
}

bool memo_put(struct memo_topic topic, const char *key, const char *text, struct error *err) {
    if (!text)
        return catalog_run(topic.catalog, err, "DELETE FROM memo WHERE project = ? AND topic = ? AND key = ?", "ttt",
                           topic.project, topic.topic, key);
    return catalog_run(topic.catalog, err, "REPLACE INTO memo VALUES (?, ?, ?, ?)", "tttt", topic.project, topic.topic,
                       key, text);
}

bool memo_replace(struct memo_topic topic, const struct map *before, const struct map *memos, struct error *err) {
    bool ok = catalog_begin(topic.catalog, true, err);
    for (size_t i = 0; ok && i < before->cap; i++)
        if (before->slots[i].key && !map_get(memos, before->slots[i].key))
            ok = memo_put(topic, before->slots[i].key, NULL, err);
    for (size_t i = 0; ok && i < memos->cap; i++) {
        const struct map_entry *memo = &memos->slots[i];
        if (memo->key && !text_equal(map_get(before, memo->key), memo->value))
            ok = memo_put(topic, memo->key, memo->value, err);
    }
    return catalog_end(topic.catalog, ok, err);
}
