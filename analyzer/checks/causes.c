#include "analyzer/checks/causes.h"

#include "analyzer/checks/timeline.h"

#include <string.h>

enum { MOST_STACKS = 64, MOST_TIMELINES = 32 };

struct cause *cause_new(struct inquiry *inquiry, enum finding_kind kind, enum severity severity,
                        const char *dead, const char *user)
{
    inquiry_spend(inquiry, STEPS_PER_CAUSE);
    struct cause *cause = g_new0(struct cause, 1);
    cause->finding = finding_new(kind, severity);
    cause->contacts = g_array_new(false, false, sizeof(struct contact));
    cause->blamed = user;
    cause->finding->fingerprint =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, say(inquiry, "%s\n%s", dead, user), -1);
    cause->finding->fingerprint[FINGERPRINT_LENGTH] = '\0';
    g_ptr_array_add(inquiry->causes, cause);
    return cause;
}

void cause_free(struct cause *cause)
{
    g_clear_pointer(&cause->finding, finding_free);
    g_array_unref(cause->contacts);
    g_free(cause);
}

static void replace(char **field, char *text)
{
    g_free(*field);
    *field = text;
}

void cause_explain(struct cause *cause, const char *summary, const char *detail, const char *hint)
{
    replace(&cause->finding->summary, g_strdup(summary));
    replace(&cause->finding->detail, g_strdup(detail));
    replace(&cause->finding->hint, g_strdup(hint));
}

void cause_add_detail(struct cause *cause, const char *sentence)
{
    char **detail = &cause->finding->detail;
    if (sentence)
        replace(detail, *detail ? g_strjoin(" ", *detail, sentence, NULL) : g_strdup(sentence));
}

static bool same_frames(const GPtrArray *these, const GPtrArray *those)
{
    for (guint i = 0; i < these->len && these->len == those->len; i++) {
        const struct frame *this = these->pdata[i];
        const struct frame *that = those->pdata[i];
        if (this->offset != that->offset || this->line != that->line ||
            g_strcmp0(this->function, that->function) != 0)
            return false;
    }
    return these->len == those->len;
}

struct stack *cause_add_stack(struct cause *cause, enum role role, const char *title,
                              const GPtrArray *frames)
{
    static struct stack nowhere;
    FOR_EACH (const struct stack, stack, cause->finding->stacks)
        if (stack->role == role && same_frames(stack->frames, frames))
            return &nowhere;
    if (!frames->len || cause->finding->stacks->len >= MOST_STACKS)
        return &nowhere;
    return finding_add_stack(cause->finding, role, title, frames_copy(frames));
}

void cause_set_test(struct inquiry *inquiry, struct cause *cause, record_ref test)
{
    if (!cause->finding->test)
        cause->finding->test = g_strdup(record_string(inquiry->record, test));
}

void cause_add_thread_start(struct inquiry *inquiry, struct cause *cause, enum role role,
                            const struct record_actor *actor)
{
    cause_add_stack(
        cause, role,
        say(inquiry, "%s was started", capitalised(inquiry, thread_label(inquiry, actor))),
        frames_of(inquiry, actor->started));
    if (role == ROLE_CREATE)
        cause_set_test(inquiry, cause, actor->test);
}

void cause_add_contact(struct cause *cause, const struct record_actor *actor, record_ref stack,
                       uint64_t address, record_time at)
{
    struct contact contact = {actor->number, actor->handler, stack, address, at};
    g_array_append_val(cause->contacts, contact);
}

void cause_subsume(struct cause *cause, struct cause *symptom)
{
    cause->finding->severity = MAX(cause->finding->severity, symptom->finding->severity);
    symptom->finding->severity = SEVERITY_NOTE;
    replace(&symptom->finding->fingerprint, g_strdup(cause->finding->fingerprint));
    g_array_append_vals(cause->contacts, symptom->contacts->data, symptom->contacts->len);
}

struct cause *causes_find(struct inquiry *inquiry,
                          bool (*matches)(const struct cause *, const struct contact *,
                                          const void *),
                          const void *context)
{
    struct cause *best = NULL;
    record_time latest = 0;
    FOR_EACH (struct cause, cause, inquiry->causes) {
        inquiry_spend(inquiry, cause->contacts->len);
        for (guint i = 0; i < cause->contacts->len; i++) {
            const struct contact *contact = &g_array_index(cause->contacts, struct contact, i);
            int lead = best ? (int)cause->finding->severity - (int)best->finding->severity : 1;
            if ((lead > 0 || (lead == 0 && contact->at > latest)) &&
                matches(cause, contact, context)) {
                best = cause;
                latest = contact->at;
            }
        }
    }
    return best;
}

GHashTable *causes_threads(const struct inquiry *inquiry)
{
    GHashTable *numbers = g_hash_table_new(NULL, NULL);
    FOR_EACH (const struct cause, cause, inquiry->causes)
        for (guint i = 0; cause->finding->severity > SEVERITY_NOTE && i < cause->contacts->len; i++)
            g_hash_table_add(
                numbers,
                GUINT_TO_POINTER(g_array_index(cause->contacts, struct contact, i).thread));
    return numbers;
}

static const char *describe_span(struct inquiry *inquiry, uint64_t nanoseconds)
{
    double seconds = (double)nanoseconds / 1e9;
    if (seconds < 1)
        return say(inquiry, seconds < 0.01 ? "%.2f ms" : "%.0f ms", seconds * 1e3);
    if (seconds < 120)
        return say(inquiry, "%.0f s", seconds);
    return seconds < 7200 ? say(inquiry, "%.0f minutes", seconds / 60)
                          : say(inquiry, "%.0f hours", seconds / 3600);
}

static const char *describe_provocation(struct inquiry *inquiry)
{
    const struct record_header *header = inquiry->record ? record_header(inquiry->record) : NULL;
    if (!header || !(header->paused_ns || header->waits_woken))
        return NULL;
    const char *text = "--provoke bent time: it held the teardown back";
    if (header->paused_ns)
        text = say(inquiry, "%s for %s", text, describe_span(inquiry, header->paused_ns));
    if (header->waits_woken)
        text = say(inquiry, "%s%s cut %u wait%s short", text, header->clock_moved_ns ? "," : " and",
                   header->waits_woken, header->waits_woken == 1 ? "" : "s");
    if (header->clock_moved_ns)
        text = say(inquiry, "%s and moved a clock on by %s", text,
                   describe_span(inquiry, header->clock_moved_ns));
    return say(inquiry, "%s.", text);
}

static bool outranks(const struct finding *this, const struct finding *that)
{
    return this->severity != that->severity ? this->severity > that->severity
                                            : this->harm > that->harm;
}

/* What the lesser of two findings of one cause adds is shown on request. */
static void absorb(struct cause *kept, const struct finding *lesser)
{
    FOR_EACH (const struct stack, stack, lesser->stacks)
        cause_add_stack(kept, stack->role, stack->title, stack->frames)->minor = true;
    kept->finding->harm = MAX(kept->finding->harm, lesser->harm);
}

void causes_publish(struct inquiry *inquiry, GPtrArray *findings)
{
    g_autoptr(GHashTable) best = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (struct cause, cause, inquiry->causes) {
        const struct cause *other = g_hash_table_lookup(best, cause->finding->fingerprint);
        if (!other || outranks(cause->finding, other->finding))
            g_hash_table_insert(best, cause->finding->fingerprint, cause);
    }
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    FOR_EACH (struct cause, cause, inquiry->causes) {
        struct cause *winner = g_hash_table_lookup(best, cause->finding->fingerprint);
        if (winner == cause)
            g_ptr_array_add(kept, cause);
        else
            absorb(winner, cause->finding);
    }
    unsigned drawn = 0;
    FOR_EACH (struct cause, cause, kept) {
        if (cause->finding->severity > SEVERITY_NOTE || cause->actor.bent)
            cause->finding->provocation = g_strdup(describe_provocation(inquiry));
        if (cause->finding->severity > SEVERITY_NOTE && drawn++ < MOST_TIMELINES)
            timeline_draw(inquiry, cause);
        g_ptr_array_add(findings, g_steal_pointer(&cause->finding));
    }
}
