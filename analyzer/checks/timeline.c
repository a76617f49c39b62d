#include "analyzer/checks/timeline.h"

/* Around each handler that takes part; a large program has thousands. */
enum { NEIGHBOURS = 3, MOST_THREADS = 8, MOST_EVENTS = 64 };

struct drawing {
    struct inquiry *inquiry;
    struct cause *cause;
    record_time last; /* the latest moment that is known */
};

static const char *lane_of(struct inquiry *inquiry, uint32_t number)
{
    return number <= 1 ? "main thread" : say(inquiry, "thread %u", number);
}

static struct event *draw(struct drawing *drawing, enum event_kind kind, const char *lane,
                          const char *label, record_time begin, record_time end)
{
    /* A forked child's statics were built before it began. */
    record_time start = drawing->inquiry->process->slot.started_at;
    struct event *event = finding_add_event(drawing->cause->finding, kind, lane, label);
    event->begin = MAX(begin, start) - start;
    event->end = MAX(MAX(end ? end : drawing->last, begin), start) - start;
    event->open = !end;
    return event;
}

static bool takes_part(const struct cause *cause, const struct record_handler *handler)
{
    return handler == cause->destroyer || handler == cause->user;
}

static int by_entry(const void *a, const void *b)
{
    record_time first = (*(const struct record_handler *const *)a)->entered_at;
    record_time second = (*(const struct record_handler *const *)b)->entered_at;
    return (first > second) - (first < second);
}

static void draw_handlers(struct drawing *drawing, GPtrArray *handlers)
{
    struct inquiry *inquiry = drawing->inquiry;
    g_ptr_array_sort(handlers, by_entry);
    for (guint i = 0; i < handlers->len; i++) {
        bool near = handlers->len <= 4 * NEIGHBOURS;
        for (guint j = i - MIN(i, NEIGHBOURS); j <= i + NEIGHBOURS && j < handlers->len; j++)
            near |= takes_part(drawing->cause, handlers->pdata[j]);
        const struct record_handler *handler = handlers->pdata[i];
        const struct frame *entry =
            near ? frames_subject(frames_of_function(inquiry, handler->function)) : NULL;
        if (takes_part(drawing->cause, handler) || (entry && entry->origin != ORIGIN_RUNTIME))
            draw(drawing, EVENT_HANDLER, lane_of(inquiry, handler->thread),
                 handler_name(inquiry, handler), handler->entered_at, handler->returned_at)
                ->culprit = takes_part(drawing->cause, handler);
    }
}

static void draw_threads(struct drawing *drawing)
{
    struct inquiry *inquiry = drawing->inquiry;
    unsigned drawn = 0;
    FOR_EACH_OWN(struct record_thread, thread, inquiry, RECORD_THREAD)
    {
        bool culprit = thread->actor.number == drawing->cause->actor.number;
        if (!thread->actor.started ||
            (!culprit && (thread->flags & THREAD_FINISHED || drawn++ >= MOST_THREADS)))
            continue;
        const char *label = say(inquiry, "started by %s",
                                either(starter_of(inquiry, &thread->actor), "unknown code"));
        draw(drawing, EVENT_THREAD, lane_of(inquiry, thread->actor.number), label,
             thread->started_at, 0)
            ->culprit = culprit;
    }
}

void timeline_draw(struct inquiry *inquiry, struct cause *cause)
{
    if (!inquiry->record)
        return;
    struct drawing drawing = {inquiry, cause, MAX(cause->used_at, cause->died_at)};
    g_autoptr(GPtrArray) handlers = g_ptr_array_new();
    FOR_EACH_OWN(struct record_handler, handler, inquiry, RECORD_HANDLER)
    {
        g_ptr_array_add(handlers, (void *)handler);
        drawing.last = MAX(drawing.last, MAX(handler->entered_at, handler->returned_at));
    }
    FOR_EACH_OWN(struct record_teardown, teardown, inquiry, RECORD_TEARDOWN)
    drawing.last = MAX(drawing.last, MAX(teardown->began_at, teardown->handlers_done_at));
    drawing.last++;
    FOR_EACH_OWN(struct record_teardown, teardown, inquiry, RECORD_TEARDOWN)
    {
        const char *name =
            is_exit(teardown->kind) ? "exit" : record_string(inquiry->record, teardown->name);
        if (name && cause->finding->timeline->len < MOST_EVENTS)
            draw(&drawing, EVENT_TEARDOWN, lane_of(inquiry, teardown->actor.number), name,
                 teardown->began_at, teardown->handlers_done_at);
    }
    draw_handlers(&drawing, handlers);
    draw_threads(&drawing);
    if (cause->thing && cause->died_at)
        draw(&drawing, EVENT_LIFE, cause->thing, "alive", cause->born_at, cause->died_at)->culprit =
            true;
    static const char *const labels[HARM_COUNT] = {"late use", "crash", "waits for ever"};
    record_time at = cause->used_at ? cause->used_at : drawing.last;
    if (cause->actor.number) {
        const char *label = cause->used_at || cause->finding->harm ? labels[cause->finding->harm]
                                                                   : "can still wake";
        draw(&drawing, EVENT_USE, lane_of(inquiry, cause->actor.number), label, at,
             cause->finding->harm == HARM_HANG ? 0 : at)
            ->culprit = true;
    }
}
