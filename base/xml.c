#include "base/xml.h"

#include "base/text.h"

#include <expat.h>

enum { LONGEST_TEXT = 1 << 20 };

struct xml {
    XML_Parser parser;
    const char *source;
    struct xml_handlers handlers;
    struct buf text;
    struct error *err;
    bool has_failed;
};

static const char *without_prefix(const char *name) {
    return strchr(name, ':') ? strchr(name, ':') + 1 : name;
}

static void stop_unless(struct xml *xml, bool ok) {
    xml->has_failed |= !ok;
    if (!ok)
        XML_StopParser(xml->parser, false);
}

static void on_open(void *context, const char *name, const char **attributes) {
    struct xml *xml = context;
    buf_truncate(&xml->text, 0);
    if (xml->handlers.open && !xml->has_failed)
        stop_unless(xml, xml->handlers.open(xml->handlers.context, without_prefix(name), attributes));
}

static void on_close(void *context, const char *name) {
    struct xml *xml = context;
    if (xml->handlers.close && !xml->has_failed)
        stop_unless(xml, xml->handlers.close(xml->handlers.context, without_prefix(name), buf_text(&xml->text)));
    buf_truncate(&xml->text, 0);
}

static void on_text(void *context, const char *text, int length) {
    struct xml *xml = context;
    buf_append(&xml->text, text, (size_t)length);
    stop_unless(xml, xml->text.len <= LONGEST_TEXT ||
                         fail(xml->err, EINVAL, "%s has a text of more than %d MB", xml->source, LONGEST_TEXT >> 20));
}

static void free_parser(void *parser) {
    XML_ParserFree(parser);
}

struct xml *xml_new(struct arena *arena, const char *source, struct xml_handlers handlers, struct error *err) {
    struct xml *xml = NEW(arena, struct xml);
    *xml = (struct xml){
        .parser = XML_ParserCreate(NULL), .source = source, .handlers = handlers, .text.arena = arena, .err = err};
    arena_defer(arena, free_parser, xml->parser);
    XML_SetUserData(xml->parser, xml);
    XML_SetElementHandler(xml->parser, on_open, on_close);
    XML_SetCharacterDataHandler(xml->parser, on_text);
    return xml;
}

bool xml_feed(struct xml *xml, const char *bytes, size_t size, bool is_last) {
    if (XML_Parse(xml->parser, bytes, (int)size, is_last) == XML_STATUS_OK)
        return true;
    if (!xml->has_failed)
        error_set(xml->err, EINVAL, "%s is damaged: %s", xml->source, XML_ErrorString(XML_GetErrorCode(xml->parser)));
    return false;
}

const char *xml_attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2)
        if (text_equal(without_prefix(*attributes), name))
            return attributes[1];
    return NULL;
}
