// What a named finalize call frees is dead for the next initialisation, and it may hang.
// CASES: stale_lock stale_pointer hang
// LINK: RUNTIME
// OPTIONS: --teardown=runtime_stop --hang-timeout=500ms
// EXPECT[stale_lock]: error lock-after-destroy
// EXPECT[stale_pointer]: error use-after-destroy
// EXPECT[hang]: error shutdown-hang
// NATIVE[stale_pointer]: SIGSEGV
// NATIVE[hang]: hang
#include "common.h"

void runtime_start(void);
void runtime_stop(void);

#ifdef RUNTIME
static struct driver {
    const char *volatile name;
    char options[200];
    pthread_mutex_t mutex;
    sem_t idle;
} * driver;

void runtime_start(void)
{
    if (!driver) {
        driver = calloc(1, sizeof *driver);
        driver->name = "tcp";
        sem_init(&driver->idle, 0, FIXED);
    }
    if (is_case("stale_pointer"))
        opaque((void *)(size_t)driver->name[0]); // ROLE[stale_pointer]: use
    pthread_mutex_lock(&driver->mutex);          // ROLE[stale_lock]: use
    pthread_mutex_unlock(&driver->mutex);
}

void runtime_stop(void)
{
    if (is_case("hang"))
        sem_wait(&driver->idle); // ROLE[hang]: use
    free(driver);                // ROLE[stale_lock stale_pointer]: destroy
    if (FIXED)
        driver = NULL;
}
#else
int main(void)
{
    runtime_start();
    runtime_stop(); // ROLE: destroy
    runtime_start();
}
#endif
