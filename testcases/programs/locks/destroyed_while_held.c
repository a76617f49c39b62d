// An error path leaves the lock held, and the clean-up destroys it.
// CASES: mutex mtx read write spin
// EXPECT: error destroy-while-in-use
#include "every_lock.h"

static struct locks table;

static int update_table(bool valid)
{
    bool unlock = valid || FIXED;
    if (is_case("mutex") && pthread_mutex_lock(&table.mutex) == 0 && unlock)
        pthread_mutex_unlock(&table.mutex);
    if (is_case("mtx") && mtx_lock(&table.mtx) == thrd_success && unlock)
        mtx_unlock(&table.mtx);
    if (is_case("read") && pthread_rwlock_rdlock(&table.rwlock) == 0 && unlock)
        pthread_rwlock_unlock(&table.rwlock);
    if (is_case("write") && pthread_rwlock_wrlock(&table.rwlock) == 0 && unlock)
        pthread_rwlock_unlock(&table.rwlock);
    if (is_case("spin") && pthread_spin_lock(&table.spin) == 0 && unlock)
        pthread_spin_unlock(&table.spin);
    return valid ? 0 : -1;
}

int main(void)
{
    init_locks(&table);
    printf("%d\n", update_table(true));
    printf("%d\n", update_table(false));
    destroy_locks(&table); // ROLE: destroy
}
