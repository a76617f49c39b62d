/* Bugs of static objects that no single touch shows: a destructor that runs twice, and a mutex that
 * has no destructor here but has one elsewhere. */
#include "analyzer/checks/statics.h"

#include <string.h>

/* Two modules' copies of one global resolve to one address, and each registers its destructor. */
static void report_double_destruction(struct inquiry *inquiry, const struct record_handler *first,
                                      const struct record_handler *second)
{
    struct dead_thing thing = {.kind = GRAVE_STATIC,
                               .handler = first,
                               .symbol = handler_object(inquiry, first),
                               .module = record_address(inquiry->record, first->object).module};
    const char *name = handler_name(inquiry, second);
    if (strcmp(name, handler_name(inquiry, first)) != 0 ||
        !(strchr(name, '~') || g_str_has_prefix(name, "the destructor")))
        return;
    bool harmless =
        symbols_only_returns(inquiry->symbols, record_address(inquiry->record, second->function)) ==
        ANSWER_YES;
    struct record_actor actor = {.number = second->thread,
                                 .handler = record_ref_of(inquiry->record, second)};
    const char *identity = handler_identity(inquiry, first);
    struct cause *cause =
        cause_new(inquiry, KIND_USE_AFTER_DESTROY, harmless ? SEVERITY_WARNING : SEVERITY_ERROR,
                  identity, identity);
    cause_explain(
        cause, say(inquiry, "%s ran a second time on %s", name, dead_name(inquiry, &thing)),
        "It was also constructed twice: two modules each hold its definition, and both copies "
        "resolve to one address.",
        "Link its source file into one module only, or give the variable internal linkage or "
        "hidden visibility.");
    cause_add_stack(cause, ROLE_USE, "Destroyed again",
                    frames_of_function(inquiry, second->function));
    cause_add_stack(cause, ROLE_DESTROY, "Destroyed first",
                    frames_of_function(inquiry, first->function));
    FOR_EACH (const struct record_handler, handler, handlers_at(inquiry, first->object)) {
        const GPtrArray *frames = frames_of(inquiry, handler->registered);
        const struct frame *site = frames->len ? frames->pdata[0] : NULL;
        cause_add_stack(
            cause, ROLE_CREATE,
            say(inquiry, "Constructed by %s", either(site ? site->module : NULL, "a module")),
            frames);
    }
    cause_add_contact(cause, &actor, 0, 0, second->entered_at);
    FOR_EACH (struct cause, other, inquiry->causes)
        if (other->destroyer == first && other->user == second)
            cause_subsume(cause, other);
    *cause = (struct cause){cause->finding,
                            cause->contacts,
                            .blamed = cause->blamed,
                            .thing = dead_name(inquiry, &thing),
                            .born_at = first->registered_at,
                            .died_at = first->returned_at,
                            .used_at = second->entered_at,
                            .destroyer = first,
                            .user = second,
                            .actor = actor};
}

static void check_double_destruction(struct inquiry *inquiry)
{
    FOR_EACH_OWN(struct record_handler, second, inquiry, RECORD_HANDLER)
    {
        const GPtrArray *all = second->object ? handlers_at(inquiry, second->object) : NULL;
        const struct record_handler *first = all && all->len > 1 ? all->pdata[0] : NULL;
        if (first && inquiry_goes_on(inquiry) && second == all->pdata[1] &&
            second->registered_at < first->entered_at &&
            had_ended(first, second->entered_at, ONCE_RETURNED))
            report_double_destruction(inquiry, first, second);
    }
}

static enum answer locks_std_mutex(struct inquiry *inquiry, const struct record_touch *touch)
{
    struct address address = record_address(inquiry->record, touch->place);
    const struct variable *variable = symbols_describe_variable(inquiry->symbols, address);
    if (variable && variable->behind_storage)
        return ANSWER_NO;
    if (frames_find(frames_of(inquiry, touch->stack), "std::*mutex::*lock"))
        return ANSWER_YES;
    if (variable)
        return variable->type && g_pattern_match_simple("std::*mutex", variable->type) ? ANSWER_YES
                                                                                       : ANSWER_NO;
    const struct record_stack *stack = record_get(inquiry->record, touch->stack, RECORD_STACK);
    for (uint32_t i = 0, asked = 0; stack && i < stack->depth && asked < 2; i++) {
        struct address site = record_address(inquiry->record, stack->frames[i]);
        if (!site.module || site.module->is_exitsan)
            continue;
        asked++;
        enum answer answer = symbols_throws_system_error(inquiry->symbols, site);
        if (answer != ANSWER_UNKNOWN)
            return answer;
    }
    return ANSWER_UNKNOWN;
}

/* With libstdc++ a std::mutex has no destructor, and so registers none. Where it has one, it would
 * have been registered when it was first reached, which its first lock stands in for. */
static void check_bare_mutex(struct inquiry *inquiry, const struct record_touch *touch)
{
    const struct record_handler *handler = handler_of(inquiry, &touch->actor);
    if (!handler || !inquiry->exit || touch->first_locked_at < handler->registered_at ||
        touch->first_locked_at > inquiry->exit->began_at || handler->kind == HANDLER_THREAD_LOCAL ||
        touch->actor.teardown != TEARDOWN_EXIT)
        return;
    struct address address = record_address(inquiry->record, touch->place);
    const struct symbol *symbol = address.module ? symbols_find(inquiry->symbols, address) : NULL;
    if (!symbol || !g_str_has_prefix(symbol->mangled, "_ZZ") ||
        handlers_at(inquiry, touch->place - (address.offset - symbol->offset)) ||
        array_destructor_of(inquiry, touch->place, G_MAXUINT64, ONCE_ENTERED))
        return;
    enum answer is_std_mutex = locks_std_mutex(inquiry, touch);
    if (is_std_mutex == ANSWER_NO)
        return;
    const GPtrArray *frames = frames_of(inquiry, touch->stack);
    struct cause *cause =
        cause_new(inquiry, KIND_LOCK_AFTER_DESTROY,
                  is_std_mutex == ANSWER_YES ? SEVERITY_WARNING : SEVERITY_NOTE,
                  say(inquiry, "%s ", symbol->name), handler_identity(inquiry, handler));
    const char *user = user_name(inquiry, &touch->actor, frames);
    cause_explain(cause,
                  say(inquiry,
                      "%s locked %s, which would probably be destroyed by then where std::mutex "
                      "has a destructor",
                      user, symbol->name),
                  "This is a guess: the mutex was first locked after that handler was registered, "
                  "so on macOS "
                  "it would die first, and the lock would abort with \"mutex lock failed\".",
                  "Never destroy the mutex: static std::mutex &mutex = *new std::mutex;");
    cause_add_stack(cause, ROLE_USE,
                    say(inquiry, "Locked by %s, during exit", thread_label(inquiry, &touch->actor)),
                    frames);
    cause_add_stack(cause, ROLE_CONTEXT, "That handler was registered",
                    frames_of(inquiry, handler->registered));
    cause->user = handler;
    cause->actor = touch->actor;
    cause->used_at = touch->first_at;
}

void check_static_lifetimes(struct inquiry *inquiry)
{
    check_double_destruction(inquiry);
    FOR_EACH_OWN(struct record_touch, touch, inquiry, RECORD_TOUCH)
    if (!touch->grave && touch->action == TOUCH_LOCK && touch->lock == LOCK_MUTEX &&
        inquiry_goes_on(inquiry))
        check_bare_mutex(inquiry, touch);
}
