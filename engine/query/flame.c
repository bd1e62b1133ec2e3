#include "engine/query/flame.h"

#include <inttypes.h>
#include <math.h>

enum { WIDTH = 1200, ROW = 24, LETTER = 7, FIRST_OPERATOR_ROW = 2 };

struct flame {
    struct buf *out;
    double pixels_a_second;
    const struct operator_time *next, *end;
};

struct bar {
    const char *name;
    unsigned row;
    double x, width, seconds;
    int64_t rows;
};

static void draw(const struct flame *flame, struct bar bar) {
    static const char *const fills[] = {"#c9d3e8", "#9db8f0", "#f6c177", "#f2a65a"};
    struct buf *out = flame->out;
    buf_printf(out, "<svg x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\"><title>%s: %.3f ms", bar.x, bar.row * ROW,
               bar.width, ROW, bar.name, bar.seconds * 1000);
    if (bar.rows >= 0)
        buf_printf(out, ", %" PRId64 " rows", bar.rows);
    buf_printf(out, "</title><rect width=\"100%%\" height=\"100%%\" fill=\"%s\" stroke=\"#fff\"/>",
               fills[bar.row < FIRST_OPERATOR_ROW ? bar.row : FIRST_OPERATOR_ROW + bar.row % 2]);
    if (bar.width > 4 * LETTER)
        buf_printf(out, "<text x=\"5\" y=\"16\">%s %.3f ms</text>", bar.name, bar.seconds * 1000);
    buf_add(out, "</svg>\n");
}

/* With its inputs. Gives their time. */
static double draw_operator(struct flame *flame, double x) {
    const struct operator_time *own = flame->next++;
    double seconds = 0;
    while (flame->next < flame->end && flame->next->depth > own->depth)
        seconds += draw_operator(flame, x + seconds * flame->pixels_a_second);
    seconds += own->seconds;
    draw(flame, (struct bar){own->name, FIRST_OPERATOR_ROW + own->depth, x, seconds * flame->pixels_a_second, seconds,
                             own->rows});
    return seconds;
}

/* Several threads can take more time together than the step has. */
static void draw_operators(struct flame flame, struct bar step) {
    double seconds = 0;
    for (const struct operator_time *each = flame.next; each < flame.end; each++)
        seconds += each->seconds;
    if (seconds > step.seconds)
        flame.pixels_a_second *= step.seconds / seconds;
    while (flame.next < flame.end)
        step.x += draw_operator(&flame, step.x) * flame.pixels_a_second;
}

void flame_write(const struct answer *answer, struct buf *out) {
    const struct profile *profile = &answer->outcome->profile;
    struct flame flame = {.out = out, .pixels_a_second = WIDTH / fmax(answer->total_seconds, 1e-9)};
    if (!answer->is_cached && profile->operators.len) {
        flame.next = profile->operators.at;
        flame.end = flame.next + profile->operators.len;
    }
    unsigned rows = FIRST_OPERATOR_ROW;
    for (const struct operator_time *each = flame.next; each != flame.end; each++)
        rows = MAX(rows, FIRST_OPERATOR_ROW + each->depth + 1);
    buf_printf(out,
               "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %u\" font-family=\"sans-serif\""
               " font-size=\"12\">\n",
               WIDTH, rows * ROW);
    const char *name = answer->is_cached ? "query, from the result cache (the hint no_cache runs it)" : "query";
    draw(&flame, (struct bar){name, 0, 0, WIDTH, answer->total_seconds, -1});
    struct bar step = {.row = 1, .rows = -1};
    for (size_t i = 0; i < TIMING_COUNT; i++) {
        step.x += step.width;
        step.name = timing_names[i];
        step.seconds = answer->seconds[i];
        step.width = step.seconds * flame.pixels_a_second;
        draw(&flame, step);
        if (i == TIMING_EXECUTE && flame.next)
            draw_operators(flame, step);
    }
    buf_add(out, "</svg>\n");
}
