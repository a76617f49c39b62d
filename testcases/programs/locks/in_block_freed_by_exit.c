// One exit handler frees the session, and the next uses a lock inside it.
// CASES: mutex read write cond sem spin barrier mtx cnd
// EXPECT: error lock-after-destroy
#include "every_lock.h"

static struct locks *session;

static void free_session(void) { free(session); } // ROLE: destroy
static void log_out(void) { use_lock(session); }  // ROLE: use

int main(void)
{
    session = malloc(sizeof *session);
    init_locks(session);
    atexit(FIXED ? free_session : log_out);
    atexit(FIXED ? log_out : free_session);
}
