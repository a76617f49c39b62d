/* A thread in each kind of wait, named after it. Once the file "finish" exists, the program ends
 * with the number of waits that were cut short. */
#include <alloca.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WAIT __attribute__((noinline)) static void

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_t first;
static int silent[2];
static volatile int scratch_size = 100, interruptions;

WAIT wait_mutex(void)
{
    interruptions += !pthread_mutex_lock(&mutex);
}

WAIT wait_reader(void)
{
    interruptions += !pthread_rwlock_rdlock(&rwlock);
}

WAIT wait_writer(void)
{
    interruptions += !pthread_rwlock_wrlock(&rwlock);
}

WAIT wait_join(void)
{
    interruptions += !pthread_join(first, NULL);
}

WAIT wait_sleep(void)
{
    interruptions += sleep(1000) > 0;
}

WAIT wait_poll(void)
{
    interruptions += poll(&(struct pollfd){silent[0], POLLIN, 0}, 1, -1) < 0;
}

WAIT wait_alloca(void)
{
    interruptions += read(silent[0], alloca(scratch_size), 1) < 0;
}

WAIT wait_epoll(void)
{
    struct epoll_event event = {.events = EPOLLIN};
    int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, eventfd(0, 0), &event);
    interruptions += epoll_wait(set, &event, 1, -1) < 0;
}

WAIT wait_child(void)
{
    pid_t child = fork();
    while (child == 0)
        pause();
    interruptions += waitpid(child, NULL, 0) < 0;
}

WAIT on_signal(int number)
{
    interruptions += pause() < number;
}

WAIT wait_handler(void)
{
    signal(SIGUSR1, on_signal);
    interruptions += !raise(SIGUSR1);
}

static const struct waiter {
    const char *name;
    void (*wait)(void);
} waiters[] = {
    {"mutex", wait_mutex},     {"reader", wait_reader}, {"writer", wait_writer},
    {"join", wait_join},       {"sleep", wait_sleep},   {"poll", wait_poll},
    {"alloca", wait_alloca},   {"epoll", wait_epoll},   {"child", wait_child},
    {"handler", wait_handler},
};

static void *run(void *argument)
{
    const struct waiter *waiter = argument;
    pthread_setname_np(pthread_self(), waiter->name);
    waiter->wait();
    return NULL;
}

int main(void)
{
    if (pipe(silent) != 0 || eventfd(0, 0) < 0)
        return 1;
    pthread_mutex_lock(&mutex);
    pthread_rwlock_wrlock(&rwlock);
    for (size_t i = 0; i < sizeof waiters / sizeof *waiters; i++) {
        pthread_t other;
        pthread_create(i ? &other : &first, NULL, run, (void *)&waiters[i]);
    }
    puts("started");
    fflush(stdout);
    while (access("finish", F_OK) != 0)
        usleep(20000);
    _exit(interruptions);
}
