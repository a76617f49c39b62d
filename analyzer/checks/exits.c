/* exit-race: exit was entered twice. */
#include "analyzer/checks/causes.h"

static bool is_masked_crash(const struct inquiry *inquiry, const struct record_teardown *second)
{
    FOR_EACH_OWN(struct record_crash, crash, inquiry, RECORD_CRASH)
    if (crash->flags & CRASH_MASKED && crash->actor.number == second->actor.number)
        return true;
    return false;
}

static void report(struct inquiry *inquiry, const struct record_teardown *second)
{
    const struct record_teardown *first = inquiry->exit;
    const GPtrArray *first_frames = frames_of(inquiry, first->stack);
    const GPtrArray *second_frames = frames_of(inquiry, second->stack);
    bool same_thread = first->actor.number == second->actor.number;
    /* Either of two threads may come first. */
    const char *one = same_thread ? "" : user_identity(inquiry, &first->actor, first_frames);
    const char *other = user_identity(inquiry, &second->actor, second_frames);
    bool swapped = g_strcmp0(one, other) > 0;
    struct cause *cause =
        cause_new(inquiry, KIND_EXIT_RACE, same_thread ? SEVERITY_WARNING : SEVERITY_ERROR,
                  say(inquiry, "exit %s", swapped ? other : one), swapped ? one : other);
    const char *caller = user_name(inquiry, &second->actor, second_frames);
    const char *began = either(subject_of(inquiry, first_frames), "the program");
    if (same_thread)
        cause_explain(
            cause,
            say(inquiry, "%s called exit while the exit that %s began was under way", caller,
                began),
            "That is undefined; glibc drops the rest of the handler, and the second status wins.",
            "Return from the handler, or call _exit there.");
    else
        cause_explain(cause,
                      say(inquiry, "%s called exit on one thread while %s was exiting on another",
                          caller, began),
                      "The two share out the handlers, and the first to finish ends the process "
                      "under the other.",
                      "Let one thread call exit, and have the others tell it to.");
    cause_add_stack(cause, ROLE_USE,
                    say(inquiry, "Called again by %s", thread_label(inquiry, &second->actor)),
                    second_frames);
    cause_add_stack(cause, ROLE_DESTROY,
                    say(inquiry, "Called first by %s", thread_label(inquiry, &first->actor)),
                    first_frames);
    if (!same_thread) {
        cause_add_thread_start(inquiry, cause, ROLE_CREATE, &second->actor);
        cause_add_thread_start(inquiry, cause, ROLE_CREATE, &first->actor);
        cause_add_contact(cause, &first->actor, 0, 0, 0);
        cause_add_contact(cause, &second->actor, 0, 0, 0);
    }
    cause->user = handler_of(inquiry, &second->actor);
    cause->actor = second->actor;
    cause->used_at = second->began_at;
}

void check_exits(struct inquiry *inquiry)
{
    FOR_EACH_OWN(struct record_teardown, teardown, inquiry, RECORD_TEARDOWN)
    if (is_exit(teardown->kind) && teardown != inquiry->exit && inquiry_goes_on(inquiry) &&
        !is_masked_crash(inquiry, teardown))
        report(inquiry, teardown);
}
