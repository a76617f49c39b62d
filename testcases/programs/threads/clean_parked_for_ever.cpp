// The thread used a static's lock, but its wait has no deadline, so it cannot come back.
// CASES: pause read poll select epoll semaphore condition
#include "common.h"

#include <mutex>
#include <poll.h>
#include <sys/epoll.h>

struct Peers {
    ~Peers() { puts("peers forgotten"); }
    int count = 0;
    std::mutex mutex;
} peers;

static void wait_for_peer(int socket)
{
    pollfd readable = {socket, POLLIN, 0};
    epoll_event event;
    sem_t semaphore;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    sem_init(&semaphore, 0, 0);
    pthread_mutex_lock(&mutex);

    if (is_case("pause"))
        pause();
    if (is_case("read"))
        REQUIRE(read(socket, &event, 1) != 0);
    if (is_case("poll"))
        poll(&readable, 1, -1);
    if (is_case("select"))
        select(0, nullptr, nullptr, nullptr, nullptr);
    if (is_case("epoll"))
        epoll_wait(epoll_create1(0), &event, 1, -1);
    if (is_case("semaphore"))
        sem_wait(&semaphore);
    if (is_case("condition"))
        pthread_cond_wait(&condition, &mutex);
}

static void *accept_peers(void *)
{
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    for (;; wait_for_peer(ends[0])) {
        std::lock_guard<std::mutex> hold(peers.mutex);
        peers.count++;
    }
}

int main()
{
    pthread_detach(start_thread(accept_peers, nullptr));
    await_threads_asleep();
}
