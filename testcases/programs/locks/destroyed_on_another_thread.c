// A request's mutex is destroyed by its worker, and the caller then reads the result under it.
// EXPECT: error lock-after-destroy
#include "common.h"

struct request {
    int result;
    pthread_mutex_t mutex;
};

static void *serve(void *argument)
{
    struct request *request = argument;
    request->result = 200;
    if (!FIXED)
        pthread_mutex_destroy(&request->mutex); // ROLE: destroy
    return NULL;
}

int main(void)
{
    struct request request = {0, PTHREAD_MUTEX_INITIALIZER};
    pthread_join(start_thread(serve, &request), NULL);
    printf("lock gave %d\n", pthread_mutex_lock(&request.mutex)); // ROLE: use
    pthread_mutex_unlock(&request.mutex);
}
