/* XML as a stream of elements. Names come without their namespace's prefix. */
#pragma once

#include "base/error.h"

/* Either may be NULL. One that returns false has filled in the error, and ends the reading. */
struct xml_handlers {
    void *context;
    bool (*open)(void *context, const char *name, const char **attributes);
    bool (*close)(void *context, const char *name, const char *text); /* the text since the last tag */
};

struct xml;
/* It lasts as long as the arena. `source` names the document in errors. */
struct xml *xml_new(struct arena *arena, const char *source, struct xml_handlers handlers, struct error *err);
bool xml_feed(struct xml *xml, const char *bytes, size_t size, bool is_last);
const char *xml_attribute(const char **attributes, const char *name); /* or NULL */
