// A thread has a spare stack for the report only under --provoke; without, the death still counts.
// CASES: main thread provoked_thread fiber
// OPTIONS[provoked_thread]: --provoke
// EXPECT[main provoked_thread]: error crash "overflow"
// EXPECT[thread]: error crash
// EXPECT[fiber]: error crash|guard-page-access "overflow"
// ROLE[main provoked_thread fiber]: use "parse_list"
// NATIVE: SIGSEGV
#include "common.h"

#include <sys/resource.h>
#include <ucontext.h>

static NOINLINE int parse_list(volatile long depth)
{
    volatile char token[200];
    token[0] = '(';
    return depth ? parse_list(depth - 1) + token[0] : 0;
}

static void parse(void) { printf("%d\n", parse_list(FIXED ? 10 : 1L << 40)); }
static void *parse_in_background(void *unused) { return parse(), unused; }

static void parse_on_fiber(void)
{
    ucontext_t scheduler, fiber;
    char *stack = map_pages(33);
    mprotect(stack, PAGE, PROT_NONE);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack + PAGE, .ss_size = 32 * PAGE};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, parse, 0);
    swapcontext(&scheduler, &fiber);
}

int main(void)
{
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20});
    if (is_case("main"))
        parse();
    else if (is_case("fiber"))
        parse_on_fiber();
    else
        pthread_join(start_thread(parse_in_background, NULL), NULL);
}
