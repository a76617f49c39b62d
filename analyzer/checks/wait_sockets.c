/* A hang in zmq_ctx_term: which sockets hold the context, and which do not. */
#include "analyzer/checks/waits.h"

#include <string.h>

enum { SHOWN_SOCKETS = 2 };

/* In the order in which zmq_ctx_term waits for them. */
enum hold { HOLD_OPEN, HOLD_LINGERS, HOLD_MAYBE, HOLD_INNOCENT };

struct socket {
    enum hold hold;
    const char *name;
    record_ref made, closed, test;
    const struct record_entry *entry; /* null where libzmq is linked statically */
};

static const char *name_socket(struct inquiry *inquiry, const struct record_entry_detail *detail)
{
    static const char *const types[] = {"PAIR",   "PUB",    "SUB",    "REQ",  "REP",    "DEALER",
                                        "ROUTER", "PULL",   "PUSH",   "XPUB", "XSUB",   "STREAM",
                                        "SERVER", "CLIENT", "RADIO",  "DISH", "GATHER", "SCATTER",
                                        "DGRAM",  "PEER",   "CHANNEL"};
    const char *type =
        (uint32_t)detail->type < G_N_ELEMENTS(types) ? types[detail->type] : "ZeroMQ";
    const char *linger =
        detail->linger_ms < 0 ? "infinite linger" : say(inquiry, "linger %d ms", detail->linger_ms);
    return say(inquiry, "%s socket (%s, %s)", type, *detail->text ? detail->text : "no endpoint",
               linger);
}

/* A closed socket that only waits for its peer in this process goes when that one is closed. */
static bool is_only_inproc(const char *endpoints)
{
    for (const char *at = endpoints; (at = strstr(at, "://")); at++)
        if (at - endpoints < 6 || strncmp(at - 6, "inproc", 6) != 0)
            return false;
    return true;
}

static void list_hooked_sockets(struct inquiry *inquiry, record_ref context, GArray *sockets)
{
    FOR_EACH_OWN(struct record_entry, entry, inquiry, RECORD_ENTRY)
    {
        const struct record_entry_detail *detail = record_entry_detail(entry);
        if (entry->owner != context || !detail)
            continue;
        struct socket socket = {HOLD_LINGERS,    name_socket(inquiry, detail),
                                entry->acquired, entry->released,
                                entry->test,     entry};
        if (!(entry->flags & ENTRY_LINGERING))
            socket.hold = HOLD_OPEN;
        else if (detail->linger_ms >= 0 || is_only_inproc(detail->text))
            socket.hold = HOLD_INNOCENT;
        else if (entry->flags & ENTRY_UNSURE)
            socket.hold = HOLD_MAYBE;
        g_array_append_val(sockets, socket);
    }
}

/* Each socket has an eventfd, which joins the reaper's epoll set when the socket is closed. */
static void list_sockets_by_descriptor(struct inquiry *inquiry, GArray *sockets)
{
    const struct snapshot *snapshot = inquiry->process->snapshot;
    const GArray *open = snapshot ? snapshot->eventfds : NULL;
    FOR_EACH_OWN(struct record_descriptor, descriptor, inquiry, RECORD_DESCRIPTOR)
    {
        if (!inquiry_goes_on(inquiry))
            break;
        inquiry_spend(inquiry, open ? open->len : 0);
        struct socket socket = {
            .hold = open ? HOLD_INNOCENT : HOLD_MAYBE, .name = "socket", .made = descriptor->stack};
        for (guint i = 0; open && i < open->len; i++) {
            const struct eventfd_state *state = &g_array_index(open, struct eventfd_state, i);
            if (state->number == descriptor->number)
                socket.hold = state->polled ? HOLD_LINGERS : HOLD_OPEN;
        }
        if (socket.hold != HOLD_INNOCENT &&
            frames_find(frames_of(inquiry, descriptor->stack), "*socket_base_t*"))
            g_array_append_val(sockets, socket);
    }
}

/* libzmq's own frames come first, and look like the program's where it is linked statically. */
static const GPtrArray *callers_of_zmq(struct inquiry *inquiry, const GPtrArray *frames)
{
    const struct frame *call =
        frames_find(frames, "zmq_socket|zmq_close|zmq_ctx_term|zmq_ctx_destroy|zmq_term");
    GPtrArray *copy = (GPtrArray *)teardown_frames(
        inquiry, frames, &(struct seen_teardown){.entry = frames->len ? frames->pdata[0] : NULL});
    for (guint i = 0; call && i < copy->len; i++) {
        struct frame *frame = copy->pdata[i];
        if (frame->function &&
            (g_str_has_prefix(frame->function, "zmq::") ||
             g_str_has_prefix(frame->function, "zmq_")) &&
            !frame->line)
            frame->origin = MAX(frame->origin, ORIGIN_LIBRARY);
    }
    return copy;
}

static int by_hold(const void *a, const void *b)
{
    return (int)((const struct socket *)a)->hold - (int)((const struct socket *)b)->hold;
}

static struct cause *explain_inherited_context(struct inquiry *inquiry, struct hang *hang,
                                               const struct record_owner *context)
{
    struct cause *cause = hang_begin(inquiry, hang, "inherited context");
    cause_explain(cause,
                  say(inquiry, "%s terminates a ZeroMQ context that was inherited through fork",
                      hang->subject),
                  "The context's threads did not survive the fork, so zmq_ctx_term can never "
                  "succeed in the child.",
                  "Leave the child through _exit, which runs none of the parent's destructors.");
    if (context)
        cause_add_stack(cause, ROLE_CREATE, "The parent made the context",
                        frames_of(inquiry, context->created));
    FOR_EACH (const struct record_entry, entry, record_all(inquiry->record, RECORD_ENTRY))
        if (context && entry->owner == record_ref_of(inquiry->record, context))
            cause_add_stack(cause, ROLE_CREATE, "The parent made a socket",
                            frames_of(inquiry, entry->acquired))
                ->minor = true;
    return cause;
}

static const struct record_owner *parents_context(const struct inquiry *inquiry,
                                                  const struct record_owner *own)
{
    FOR_EACH (const struct record_owner, owner, record_all(inquiry->record, RECORD_OWNER))
        if (own && !own->created && owner->head.inherited && owner->kind == LEDGER_ZMQ &&
            owner->address == own->address)
            return owner;
    return NULL;
}

static const char *describe_hold(struct inquiry *inquiry, const struct socket *socket)
{
    const char *maker =
        either(subject_of(inquiry, callers_of_zmq(inquiry, frames_of(inquiry, socket->made))),
               "the program");
    const char *closer = subject_of(inquiry, frames_of(inquiry, socket->closed));
    if (socket->hold == HOLD_OPEN)
        return say(inquiry, "a %s that %s made and nobody closed", socket->name, maker);
    if (closer)
        return say(inquiry, "a %s that %s closed with messages %squeued", socket->name, closer,
                   socket->hold == HOLD_MAYBE ? "perhaps " : "");
    return socket->hold == HOLD_MAYBE
               ? say(inquiry, "a socket, perhaps the one that %s made", maker)
               : say(inquiry, "a %s that %s made, which was closed with messages queued",
                     socket->name, maker);
}

static void tell_sockets(struct inquiry *inquiry, struct cause *cause, const GArray *sockets,
                         enum hold worst)
{
    for (guint i = 0; i < sockets->len; i++) {
        const struct socket *socket = &g_array_index(sockets, struct socket, i);
        if (socket->hold > worst)
            return;
        bool minor = i >= SHOWN_SOCKETS;
        const char *state = socket->hold == HOLD_OPEN    ? "Never closed"
                            : socket->hold == HOLD_MAYBE ? "A candidate"
                                                         : "Lingering";
        cause_add_stack(cause, ROLE_CREATE,
                        say(inquiry, "%s: the %s made here", state, socket->name),
                        callers_of_zmq(inquiry, frames_of(inquiry, socket->made)))
            ->minor = minor;
        cause_add_stack(cause, ROLE_CONTEXT, "It was closed, with messages queued",
                        frames_of(inquiry, socket->closed))
            ->minor = minor;
        cause_set_test(inquiry, cause, socket->test);
        cause->finding->count = i ? i + 1 : 0;
    }
}

struct cause *explain_sockets(struct inquiry *inquiry, struct hang *hang)
{
    const struct record_owner *context =
        hang->teardown ? record_get(inquiry->record, hang->teardown->owner, RECORD_OWNER) : NULL;
    if (context ? context->kind != LEDGER_ZMQ : !frames_find(hang->frames, ZMQ_TERM_FUNCTIONS))
        return NULL;
    hang->frames = callers_of_zmq(inquiry, hang->frames);
    if (!hang->waiter->actor.handler)
        hang->subject = user_name(inquiry, &hang->waiter->actor, hang->frames);
    g_autoptr(GArray) sockets = g_array_new(false, false, sizeof(struct socket));
    if (context)
        list_hooked_sockets(inquiry, hang->teardown->owner, sockets);
    else
        list_sockets_by_descriptor(inquiry, sockets);
    if (parents_context(inquiry, context) ||
        (!sockets->len && inquiry->process->slot.kind == SLOT_FORK))
        return explain_inherited_context(inquiry, hang, parents_context(inquiry, context));
    g_array_sort(sockets, by_hold);
    const struct socket *first = sockets->len ? &g_array_index(sockets, struct socket, 0) : NULL;
    /* The socket is the cause, whoever happens to end the context. */
    struct cause *cause = hang_begin(
        inquiry, hang,
        stable_subject_of(callers_of_zmq(inquiry, frames_of(inquiry, first ? first->made : 0))));
    if (!first) {
        cause_explain(
            cause,
            say(inquiry, "%s waits in zmq_ctx_term for a socket that exitsan did not see",
                hang->subject),
            inquiry->record ? NULL : "Run the program under exitsan to have the socket named.",
            "Close every socket before the context ends, and give each a finite ZMQ_LINGER.");
        return cause;
    }
    /* Without their linger to go by, closed sockets may merely be waiting for the open ones. */
    tell_sockets(inquiry, cause, sockets,
                 context && first->hold == HOLD_OPEN ? HOLD_LINGERS : first->hold);
    uint64_t others = cause->finding->count ? cause->finding->count - 1 : 0;
    bool rejected = first->entry && first->entry->flags & ENTRY_LINGER_REJECTED;
    cause_explain(
        cause,
        say(inquiry, "%s waits in zmq_ctx_term for %s%s", hang->subject,
            describe_hold(inquiry, first),
            others ? say(inquiry, ", and for %" G_GUINT64_FORMAT " more", others) : ""),
        rejected ? "A zmq_setsockopt of ZMQ_LINGER on it failed: the value must be an int." : NULL,
        first->hold == HOLD_OPEN
            ? "Close that socket before the context is terminated."
            : "Set ZMQ_LINGER to 0 or a finite time before the socket is closed.");
    return cause;
}
