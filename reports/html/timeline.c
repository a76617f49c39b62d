/* The timeline of a shutdown, as a CSS grid. Its columns are the steps between the events' moments,
 * in order and not to scale: a handler takes microseconds, and a life may take hours. A lane has a
 * row for each kind of event, and more where events overlap. */
#include "reports/escape.h"
#include "reports/html/html.h"
#include "reports/phrases.h"

enum { MAX_EVENTS = 400, FIRST_COLUMN = 2 /* the lanes' names come before */ };

struct bar {
    const struct event *event;
    unsigned begin, end; /* grid lines */
    unsigned row;
};

struct chart {
    struct bar *bars; /* by `begin` */
    unsigned count;
    unsigned last_line;
    unsigned rows;
};

/* Where a bar begins or ends. An end comes before a beginning at the same moment, unless it is the
 * bar's own. */
struct edge {
    uint64_t time;
    unsigned order;
    unsigned *line;
};

static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left;
    const struct edge *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (int)a->order - (int)b->order;
}

static int compare_bars(const void *left, const void *right)
{
    return (int)((const struct bar *)left)->begin - (int)((const struct bar *)right)->begin;
}

static void assign_columns(struct chart *chart)
{
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(struct edge));
    for (struct bar *bar = chart->bars; bar < chart->bars + chart->count; bar++) {
        const struct event *event = bar->event;
        struct edge begin = {event->begin, 1, &bar->begin};
        struct edge end = event->end > event->begin ? (struct edge){event->end, 0, &bar->end}
                                                    : (struct edge){event->begin, 2, &bar->end};
        if (event->open)
            end = (struct edge){UINT64_MAX, 3, &bar->end};
        g_array_append_val(edges, begin);
        g_array_append_val(edges, end);
    }
    g_array_sort(edges, compare_edges);
    unsigned line = FIRST_COLUMN;
    for (unsigned i = 0; i < edges->len; i++) {
        struct edge *edge = &g_array_index(edges, struct edge, i);
        line += i > 0 && compare_edges(edge - 1, edge) != 0;
        *edge->line = line;
    }
    chart->last_line = line + 1;
    for (struct bar *bar = chart->bars; bar < chart->bars + chart->count; bar++)
        bar->end += bar->event->open;
    qsort(chart->bars, chart->count, sizeof *chart->bars, compare_bars);
}

/* Fills new rows with the lane's bars of one kind, from the left, until all have a place. */
static void assign_rows(struct chart *chart, const char *lane, enum event_kind kind)
{
    for (unsigned reached = 1; reached;) {
        reached = 0;
        for (struct bar *bar = chart->bars; bar < chart->bars + chart->count; bar++)
            if (!bar->row && bar->event->kind == kind && g_strcmp0(bar->event->lane, lane) == 0 &&
                bar->begin >= reached) {
                bar->row = chart->rows + 1;
                reached = bar->end;
            }
        chart->rows += reached > 0;
    }
}

static void write_lane(FILE *out, struct chart *chart, const char *lane)
{
    unsigned first_row = chart->rows + 1;
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
        assign_rows(chart, lane, kind);
    g_autofree char *name = phrase_shorten_templates(lane);
    if (chart->rows >= first_row)
        markup_print(out,
                     "<div class=\"band\" style=\"grid-area:%u/1/%u/%u\"></div>"
                     "<div class=\"lane\" style=\"grid-area:%u/1/%u/2\" title=\"%s\">%s</div>\n",
                     first_row, chart->rows + 1, chart->last_line, first_row, chart->rows + 1, lane,
                     name);
}

static void write_bar(FILE *out, const struct chart *chart, const struct bar *bar)
{
    const struct event *event = bar->event;
    g_autofree char *label = phrase_shorten_templates(event->label);
    g_autofree char *time = g_strdup_printf("%.3f", (double)event->begin / 1e6);
    markup_print(out,
                 "<div class=\"bar %s%s%s\" style=\"grid-area:%u/%u/auto/%u\" "
                 "title=\"%s, at %s ms\">%s</div>\n",
                 event_names[event->kind], event->culprit ? " culprit" : "",
                 event->open ? " open" : "", bar->row, bar->begin, bar->end, event->label, time,
                 label);
    if (event->kind == EVENT_LIFE && !event->open)
        markup_print(out,
                     "<div class=\"grave\" style=\"grid-area:1/%u/%u/%u\"></div>"
                     "<div class=\"bar dead\" style=\"grid-area:%u/%u/auto/%u\">dead</div>\n",
                     bar->end, chart->rows + 1, chart->last_line, bar->row, bar->end,
                     chart->last_line);
    if (event->kind == EVENT_USE)
        markup_print(out, "<div class=\"strike\" style=\"grid-area:1/%u/%u/auto\"></div>\n",
                     bar->begin, chart->rows + 1);
}

void html_timeline(FILE *out, const struct finding *finding)
{
    struct chart chart = {.count = MIN(finding->timeline->len, MAX_EVENTS)};
    if (chart.count == 0)
        return;
    chart.bars = g_new0(struct bar, chart.count);
    for (unsigned i = 0; i < chart.count; i++)
        chart.bars[i].event = finding->timeline->pdata[i];
    assign_columns(&chart);

    markup_print(out,
                 "<figure><div class=\"timeline\" "
                 "style=\"grid-template-columns:max-content repeat(%u,auto)\">\n",
                 chart.last_line - FIRST_COLUMN);
    /* The dead thing's lane comes first, so that every use hangs below it. */
    for (int pass = 0; pass < 2; pass++)
        for (const struct bar *bar = chart.bars; bar < chart.bars + chart.count; bar++)
            if (!bar->row && (pass == 1 || bar->event->kind == EVENT_LIFE))
                write_lane(out, &chart, bar->event->lane);
    for (const struct bar *bar = chart.bars; bar < chart.bars + chart.count; bar++)
        write_bar(out, &chart, bar);
    fputs("</div><figcaption>Time runs to the right, in order and not to scale.</figcaption>"
          "</figure>\n",
          out);
    g_free(chart.bars);
}
