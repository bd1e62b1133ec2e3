#include "engine/build/command.h"

#include "base/number.h"
#include "base/text.h"

#include <fnmatch.h>
#include <string.h>

const char command_help[] =
    "build [index=NAME]... [segment=NAME]...     build what is missing or outdated\n"
    "rebuild [index=NAME]... [segment=NAME]...   build it again from the source\n"
    "drop [index=NAME]... [segment=NAME]...      remove it, until it is built by name\n"
    "merge FROM TO                               make one segment of these and all between\n"
    "cancel JOB                                  stop a job that status/jobs.csv lists\n"
    "apply-advice                                write status/advice.json into the definitions\n";

static const char *const verbs[] = {"build", "rebuild", "drop", "merge", "cancel", "apply-advice"};

static bool parse_scope(struct arena *arena, strings words, struct command *command, struct error *err) {
    for (size_t i = 1; i < words.len; i++) {
        const char *word = words.at[i], *value = strchr(word, '=');
        if (text_starts(word, "index=") && percent_decode(arena, value + 1))
            PUSH(arena, command->indexes, percent_decode(arena, value + 1));
        else if (text_starts(word, "segment="))
            PUSH(arena, command->segments, value + 1);
        else
            return fail(err, EINVAL, "%s takes index=NAME and segment=NAME, not \"%s\"", words.at[0], word);
    }
    return true;
}

bool command_parse(struct arena *arena, const char *line, struct command *command, struct error *err) {
    strings words = text_split(arena, line, " \t\r\n");
    const char *verb = words.len ? words.at[0] : "";
    *command = (struct command){.text = text_join(arena, words, " ")};
    while (command->verb < COUNT_OF(verbs) && !text_equal(verbs[command->verb], verb))
        command->verb++;
    int128 job;
    switch (command->verb) {
    case VERB_BUILD:
    case VERB_REBUILD:
    case VERB_DROP:
        return parse_scope(arena, words, command, err);
    case VERB_MERGE:
        if (words.len != 3)
            return fail(err, EINVAL, "merge takes two segments: merge 2024-03-01 2024-03-31");
        command->first =
            strstr(words.at[1], "..") ? arena_slice(arena, words.at[1], strcspn(words.at[1], ".")) : words.at[1];
        command->last = strstr(words.at[2], "..") ? strstr(words.at[2], "..") + 2 : words.at[2];
        return true;
    case VERB_APPLY_ADVICE:
        return words.len == 1 || fail(err, EINVAL, "apply-advice takes nothing more");
    case VERB_CANCEL:
        if (words.len != 2 || !number_parse(words.at[1], strlen(words.at[1]), 0, &job) || job < 0 || job > INT64_MAX)
            return fail(err, EINVAL, "cancel takes the number of a job in status/jobs.csv");
        command->job = (int64_t)job;
        return true;
    }
    error_set(err, EINVAL, "unknown verb \"%s\"", verb);
    error_suggest(err, verb, verbs, COUNT_OF(verbs));
    return false;
}

static bool names(const char *given, const char *name, char separator) {
    return text_starts(name, given) && (!name[strlen(given)] || name[strlen(given)] == separator);
}

static bool any_names(strings given, const char *name, char separator) {
    EACH (each, given)
        if (names(*each, name, separator))
            return true;
    return !given.len;
}

bool command_names_index(const struct command *command, const char *index) {
    return any_names(command->indexes, index, ':');
}

/* A month or a year stands for the segments that lie wholly within it. */
static bool spans(const char *period, const char *segment) {
    const char *range = strstr(segment, "..");
    return !period[strspn(period, "0123456789-")] && names(period, segment, '-') &&
           (!range || names(period, range + 2, '-'));
}

bool command_names_segment(const struct command *command, const char *segment) {
    EACH (given, command->segments)
        if (spans(*given, segment))
            return true;
    return any_names(command->segments, segment, '/');
}

static bool check_index(const char *given, const struct model *model, struct error *err) {
    EACH (index, model->indexes)
        if (names(given, index->def->name, ':'))
            return true;
    struct arena *arena = arena_new();
    strings known = {0};
    EACH (index, model->indexes)
        PUSH(arena, known, index->def->name);
    error_set(err, EINVAL, "%s has no index \"%s\"", model->name, given);
    error_suggest(err, given, known.at, known.len);
    arena_free(arena);
    return false;
}

bool command_fits(const struct command *command, const struct model *model, struct error *err) {
    static const char *const periods[][2] = {[PERIOD_DAY] = {"[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]", "2024-03-05"},
                                             [PERIOD_MONTH] = {"[0-9][0-9][0-9][0-9]-[01][0-9]", "2024-03"},
                                             [PERIOD_YEAR] = {"[0-9][0-9][0-9][0-9]", "2024"}};
    EACH (given, command->indexes)
        if (!check_index(*given, model, err))
            return false;
    if (command->verb != VERB_MERGE)
        return true;
    if (!model->def->segments.column)
        return fail(err, EINVAL, "%s has no \"segments\" to merge", model->name);
    const char *const *period = periods[model->def->segments.every];
    if (fnmatch(period[0], command->first, 0) != 0 || fnmatch(period[0], command->last, 0) != 0)
        return fail(err, EINVAL, "the segments of %s are named like %s", model->name, period[1]);
    return strcmp(command->first, command->last) < 0 ||
           fail(err, EINVAL, "%s is not before %s", command->first, command->last);
}
