// The old pointer works natively only because the library comes back at the same address.
// LOAD: BACKEND
// OPTIONS: --provoke=memory
// EXPECT: error use-after-unload "libbackend.so" "backend_query"
// STATUS: 66|SIGSEGV
#include "common.h"

#ifdef BACKEND
void backend_query(void) { puts("answered"); }
#else
int main(void)
{
    void *backend = load(BACKEND_PATH);
    action query = find_action(backend, "backend_query");
    dlclose(backend); // ROLE: destroy
    backend = load(BACKEND_PATH);
    if (FIXED)
        query = find_action(backend, "backend_query");
    query(); // ROLE: use
}
#endif
