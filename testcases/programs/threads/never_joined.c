// Workers that finished by themselves are leaked; those from one place are one finding.
// CASES: pthread c11 pthread_exit
// EXPECT: warning unjoined-thread
#include "common.h"

#include <threads.h>

static int resize_c11(void *image) { return 0; }

static void *resize(void *image)
{
    if (is_case("pthread_exit"))
        pthread_exit(image);
    return image;
}

static NOINLINE void resize_in_background(void)
{
    if (is_case("c11")) {
        thrd_t thread;
        thrd_create(&thread, resize_c11, NULL); // ROLE[c11]: create
        if (FIXED)
            thrd_detach(thread);
    } else {
        pthread_t thread = start_thread(resize, NULL); // ROLE[pthread pthread_exit]: create
        if (FIXED)
            pthread_detach(thread);
    }
}

int main(void)
{
    for (int image = 0; image < 5; image++)
        resize_in_background();
    await_threads_finished();
}
