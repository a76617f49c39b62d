// However exit begins, a block that one handler frees is dead for the next.
// CASES: return exit quick_exit error errx pthread_exit thrd_exit other_thread
// EXPECT: error lock-after-destroy
// NATIVE[error errx]: 3
// TWIN[error errx]: 3
#include "common.h"

#include <err.h>
#include <error.h>
#include <threads.h>

static struct history {
    char last_line[64];
    pthread_mutex_t mutex;
} * history;

static void free_history(void) { free(history); } // ROLE: destroy

static void save_history(void)
{
    pthread_mutex_lock(&history->mutex); // ROLE: use
    pthread_mutex_unlock(&history->mutex);
}

static void *quit(void *unused) { exit(0); }

int main(void)
{
    history = calloc(1, sizeof *history);
    int (*register_handler)(action) = is_case("quick_exit") ? at_quick_exit : atexit;
    register_handler(FIXED ? free_history : save_history);
    register_handler(FIXED ? save_history : free_history);

    if (is_case("exit"))
        exit(0);
    if (is_case("quick_exit"))
        quick_exit(0);
    if (is_case("error"))
        error(3, 0, "no input");
    if (is_case("errx"))
        errx(3, "no input");
    if (is_case("pthread_exit"))
        pthread_exit(NULL);
    if (is_case("thrd_exit"))
        thrd_exit(0);
    if (is_case("other_thread"))
        pthread_join(start_thread(quit, NULL), NULL);
}
