// Cross-built for macOS and never run: mac_record.c writes the record of its shutdown.
#include <pthread.h>

namespace app
{
pthread_mutex_t journal = PTHREAD_MUTEX_INITIALIZER;

__attribute__((always_inline)) inline int append()
{
    return pthread_mutex_lock(&journal); // the use
}

__attribute__((noinline)) static int flush()
{
    return append() + 1;
}

__attribute__((noinline)) static int close()
{
    return pthread_mutex_destroy(&journal) + 1; // the destroy
}
} // namespace app

int main()
{
    return app::close() + app::flush();
}
