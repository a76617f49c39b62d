/* Describes a program's own pools and teardowns to exitsan.
 *
 * The macros need nothing linked, work from C and C++, and cost a load and a branch when exitsan
 * is not loaded. Each argument is evaluated once, loaded or not. `pool` and `entry` are pointers
 * or integers that stand for them; nothing is read through them. `name` is copied.
 * Define EXITSAN_DISABLE to compile the calls away. */
#ifndef EXITSAN_H
#define EXITSAN_H

#include <stdint.h>

#define EXITSAN_POOL_CREATE(pool, name) EXITSAN_EVENT_(EXITSAN_ON_POOL_CREATE, pool, 0, name)
/* Acquiring an entry again counts a second reference. */
#define EXITSAN_POOL_ACQUIRE(pool, entry) EXITSAN_EVENT_(EXITSAN_ON_POOL_ACQUIRE, pool, entry, "")
/* Put it before the entry can be handed out again. */
#define EXITSAN_POOL_RELEASE(pool, entry) EXITSAN_EVENT_(EXITSAN_ON_POOL_RELEASE, pool, entry, "")
#define EXITSAN_POOL_DESTROY(pool) EXITSAN_EVENT_(EXITSAN_ON_POOL_DESTROY, pool, 0, "")
/* Both on one thread, and on every way out of the code between them. They may nest. */
#define EXITSAN_TEARDOWN_BEGIN(name) EXITSAN_EVENT_(EXITSAN_ON_TEARDOWN_BEGIN, 0, 0, name)
#define EXITSAN_TEARDOWN_END() EXITSAN_EVENT_(EXITSAN_ON_TEARDOWN_END, 0, 0, "")

/* The rest is how they work. Programs built with it keep working with every later library. */

#define EXITSAN_ON_POOL_CREATE 1
#define EXITSAN_ON_POOL_ACQUIRE 2
#define EXITSAN_ON_POOL_RELEASE 3
#define EXITSAN_ON_POOL_DESTROY 4
#define EXITSAN_ON_TEARDOWN_BEGIN 5
#define EXITSAN_ON_TEARDOWN_END 6

#if defined(__GNUC__)
#pragma GCC system_header /* the casts must suit C and C++, whatever warnings are on */
#endif

#define EXITSAN_EVENT_(event, pool, entry, name) \
    exitsan_notify_(event, (uintptr_t)(pool), (uintptr_t)(entry), name)

#if defined(__ELF__) && defined(__GNUC__) && !defined(EXITSAN_DISABLE)

#ifdef __cplusplus
extern "C" {
#endif
__attribute__((weak, visibility("default"))) void exitsan_event(int event, uintptr_t pool,
                                                                uintptr_t entry, const char *name);
#ifdef __cplusplus
}
#endif

static __inline__ __attribute__((always_inline, artificial)) void
exitsan_notify_(int event, uintptr_t pool, uintptr_t entry, const char *name)
{
    void (*notify)(int, uintptr_t, uintptr_t, const char *);
    /* Without -fPIC the linker would settle a weak function as null for good; it leaves one that
     * is reached through the GOT for the loader to fill in. */
#if defined(__x86_64__)
    __asm__(".weak exitsan_event\n\t"
            "mov {exitsan_event@GOTPCREL(%%rip), %0|%0, [rip + exitsan_event@GOTPCREL]}"
            : "=r"(notify));
#elif defined(__aarch64__)
    __asm__(".weak exitsan_event\n\t"
            "adrp %0, :got:exitsan_event\n\tldr %0, [%0, :got_lo12:exitsan_event]"
            : "=r"(notify));
#else
    notify = exitsan_event;
#endif
    if (__builtin_expect(notify != 0, 0)) {
        notify(event, pool, entry, name);
        __asm__ __volatile__(""); /* no tail call, so that the caller keeps its frame */
    }
}

#else

static inline void exitsan_notify_(int event, uintptr_t pool, uintptr_t entry, const char *name)
{
    (void)event, (void)pool, (void)entry, (void)name;
}

#endif
#endif
