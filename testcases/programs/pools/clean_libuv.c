// Closes that are retried, and handles that leave their loop where no hook can see it.
// CASES: retried closing_retried emptied_after_refusal unseen failed_spawn reused
// PACKAGES: libuv
#include "common.h"

#include <uv.h>

static void use_loop(void)
{
    void (*close_unseen)(uv_handle_t *, uv_close_cb) = dlsym(RTLD_DEFAULT, "uv_close");
    uv_loop_t loop;
    union uv_any_handle any;
    char *command[] = {"/nowhere/at/all", NULL};
    REQUIRE(uv_loop_init(&loop) == 0);
    if (is_case("failed_spawn"))
        REQUIRE(uv_spawn(&loop, &any.process,
                         &(uv_process_options_t){.file = command[0], .args = command}) < 0);
    else
        REQUIRE(uv_timer_init(&loop, &any.timer) == 0);

    if (is_case("retried") || is_case("emptied_after_refusal"))
        REQUIRE(uv_loop_close(&loop) == UV_EBUSY);
    if (is_case("unseen"))
        close_unseen(&any.handle, NULL);
    else
        uv_close(&any.handle, NULL);
    if (is_case("closing_retried"))
        REQUIRE(uv_loop_close(&loop) == UV_EBUSY);
    uv_run(&loop, UV_RUN_DEFAULT);
    if (!is_case("emptied_after_refusal"))
        REQUIRE(uv_loop_close(&loop) == 0);
}

int main(void)
{
    for (int left = is_case("reused") ? 100 : 1; left > 0; left--)
        use_loop();
}
