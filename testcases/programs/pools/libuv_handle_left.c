// A handle keeps its loop from closing until uv_close has been called and the loop has run again.
// CASES: timer async pipe tcp signal fs_poll process default_loop closing closing_too_late
// PACKAGES: libuv
// EXPECT[timer default_loop]: error dangling-pool-entry "uv_timer_t"
// EXPECT[async]: error dangling-pool-entry "uv_async_t"
// EXPECT[pipe]: error dangling-pool-entry "uv_pipe_t"
// EXPECT[tcp]: error dangling-pool-entry "uv_tcp_t"
// EXPECT[signal]: error dangling-pool-entry "uv_signal_t"
// EXPECT[fs_poll]: error dangling-pool-entry "uv_fs_poll_t"
// EXPECT[process]: error dangling-pool-entry "uv_process_t"
// EXPECT[closing closing_too_late]: error dangling-pool-entry "uv_timer_t" "closing"
#include "common.h"

#include <uv.h>

static union uv_any_handle left;

static NOINLINE int make_handle(uv_loop_t *loop) // ROLE: create "make_handle"
{
    char *command[] = {"/bin/true", NULL};
    if (is_case("process"))
        return uv_spawn(loop, &left.process,
                        &(uv_process_options_t){.file = command[0], .args = command});
    if (is_case("async"))
        return uv_async_init(loop, &left.async, NULL);
    if (is_case("pipe"))
        return uv_pipe_init(loop, &left.pipe, 0);
    if (is_case("tcp"))
        return uv_tcp_init(loop, &left.tcp);
    if (is_case("signal"))
        return uv_signal_init(loop, &left.signal);
    if (is_case("fs_poll"))
        return uv_fs_poll_init(loop, &left.fs_poll);
    return uv_timer_init(loop, &left.timer);
}

int main(void)
{
    uv_loop_t own, *loop = is_case("default_loop") ? uv_default_loop() : &own;
    REQUIRE(loop != &own || uv_loop_init(loop) == 0);
    uv_idle_t finished;
    uv_idle_init(loop, &finished); // NOT-ROLE: create
    uv_close((uv_handle_t *)&finished, NULL);
    REQUIRE(make_handle(loop) == 0);
    uv_run(loop, is_case("process") ? UV_RUN_DEFAULT : UV_RUN_NOWAIT);

    if (FIXED || is_case("closing"))
        uv_close(&left.handle, NULL);
    if (FIXED)
        uv_run(loop, UV_RUN_DEFAULT);
    printf("%d\n", uv_loop_close(loop)); // ROLE: destroy
    if (!FIXED && is_case("closing_too_late"))
        uv_close(&left.handle, NULL);
}
