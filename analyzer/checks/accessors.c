/* A function-local static that was asked for after its destructor ran. That alone may be harmless,
 * as where the caller then tests a flag, so only a watchpoint's hit makes it a warning. */
#include "analyzer/checks/statics.h"

enum { WORD = 8 };

/* A word that reaches past the object's end may have been hit for its neighbour. */
static bool was_used(const struct record_touch *touch, const struct symbol *object)
{
    uint64_t offset = -touch->address % WORD;
    for (int i = 0; i < RECORD_WATCHED_WORDS && offset + WORD <= object->size; i++, offset += WORD)
        if (touch->detail & 1 << i)
            return true;
    return false;
}

/* An error category, say, is a pointer to its methods, or has nothing to destroy. */
static bool had_state_to_lose(struct inquiry *inquiry, const struct dead_thing *thing)
{
    struct address destructor = record_address(inquiry->record, thing->handler->function);
    return thing->most > SEVERITY_NOTE && thing->symbol->size > WORD &&
           symbols_only_returns(inquiry->symbols, destructor) != ANSWER_YES;
}

static const char *evidence(const struct record_touch *touch, bool is_used)
{
    if (is_used)
        return "A watchpoint saw that thread read or write it.";
    return touch->flags & TOUCH_WATCHED
               ? "No harm was seen, but only its first bytes were watched."
               : "Whether it was then used is not known, since no watchpoint could be set.";
}

static void report(struct inquiry *inquiry, const struct record_touch *touch,
                   const struct dead_thing *thing)
{
    bool is_used = was_used(touch, thing->symbol) && had_state_to_lose(inquiry, thing);
    const GPtrArray *frames = frames_of(inquiry, touch->stack);
    const char *user = user_name(inquiry, &touch->actor, frames);
    struct cause *cause =
        cause_new(inquiry, KIND_USE_AFTER_DESTROY, is_used ? SEVERITY_WARNING : SEVERITY_NOTE,
                  dead_identity(inquiry, thing), user_identity(inquiry, &touch->actor, frames));
    cause_explain(cause,
                  say(inquiry, "%s %s %s", user, is_used ? "used" : "asked for",
                      dead_phrase(inquiry, thing, LOCK_NONE, touch->place)),
                  evidence(touch, is_used), dead_hint(inquiry, thing, &touch->actor, user));
    cause_add_stack(cause, ROLE_USE,
                    say(inquiry, "Asked for by %s%s", thread_label(inquiry, &touch->actor),
                        teardown_clause(&touch->actor)),
                    frames);
    dead_tell(inquiry, cause, thing, &touch->actor);
    cause->used_at = touch->first_at;
}

void check_accessors(struct inquiry *inquiry)
{
    /* Any other finding has better evidence, and this one most likely belongs to its story. */
    FOR_EACH (const struct cause, cause, inquiry->causes)
        if (cause->finding->severity > SEVERITY_NOTE)
            return;
    FOR_EACH_OWN(struct record_touch, touch, inquiry, RECORD_TOUCH)
    {
        struct dead_thing thing;
        if (touch->action == TOUCH_ASK && inquiry_goes_on(inquiry) &&
            find_dead_static(inquiry, touch->place, touch->first_at, ONCE_RETURNED, &thing) &&
            thing.symbol && !static_was_rebuilt(inquiry, thing.handler, touch->last_at))
            report(inquiry, touch, &thing);
    }
}
