// All the locks that one call destroys and one caller then uses are one finding.
// EXPECT: error lock-after-destroy "submit" "finalize"
#include "common.h"

static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;

static NOINLINE void submit(void)
{
    pthread_rwlock_rdlock(&table_lock); // ROLE: use
    pthread_mutex_lock(&queue_lock);    // ROLE: use
    pthread_cond_signal(&queue_filled);
    pthread_mutex_unlock(&queue_lock);
    pthread_rwlock_unlock(&table_lock);
}

static NOINLINE void finalize(void)
{
    pthread_cond_destroy(&queue_filled);
    pthread_mutex_destroy(&queue_lock);
    pthread_rwlock_destroy(&table_lock); // ROLE: destroy
}

int main(void)
{
    if (!FIXED)
        finalize();
    submit();
}
