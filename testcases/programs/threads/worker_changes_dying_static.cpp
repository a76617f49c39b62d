// A worker unlinks a node while the destructor walks the list, so it is the destructor that crashes.
// CASES: stale_node null_node
// NATIVE[stale_node]: SIGABRT
// NATIVE[null_node]: SIGSEGV
// EXPECT: error use-after-destroy "names"
// ROLE: destroy "Names::~Names"
#include "common.h"

#include <atomic>

static std::atomic<bool> has_begun, is_dying, has_pruned;

struct Names {
    struct Node {
        Node *next;
    };
    NOINLINE ~Names()
    {
        // One at a time, as a container does. The worker gets its turn after the first.
        for (; count; count--) {
            Node *next = head->next;
            freed = head;
            delete head;
            head = next;
            for (is_dying = true; !has_pruned;)
                usleep(100);
        }
    }
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    Node *volatile head = new Node{new Node{new Node{nullptr}}};
    Node *volatile freed = nullptr;
    int count = 3;
};
static Names names;

static NOINLINE void prune(bool for_real)
{
    pthread_mutex_lock(&names.mutex); // ROLE: use
    if (for_real)
        names.head = is_case("stale_node") ? names.freed : nullptr;
    pthread_mutex_unlock(&names.mutex);
}

static void *work(void *)
{
    prune(false);
    has_begun = true;
    while (!FIXED && !is_dying)
        usleep(100);
    prune(!FIXED);
    has_pruned = true;
    if (!FIXED)
        park();
    return nullptr;
}

int main()
{
    pthread_t worker = start_thread(work, nullptr); // ROLE: create
    if (FIXED)
        pthread_join(worker, nullptr);
    while (!has_begun)
        usleep(100);
}
