// The workloads of scripts/benchmark. Usage: primitives NAME COUNT. Prints nanoseconds per step.
#include <exitsan.h>

#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

namespace
{

double now()
{
    auto since = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double, std::nano>(since).count();
}

// In a static with a destructor, which is the case that exitsan has most to note about.
struct alignas(128) Account {
    std::mutex mutex;
    std::shared_mutex readers;
    std::string owner;
    char slot = 0;
} accounts[64];

void lock(Account &account)
{
    const std::lock_guard<std::mutex> hold(account.mutex);
}

void read_lock(Account &account)
{
    const std::shared_lock<std::shared_mutex> hold(account.readers);
}

void lifecycle(Account &)
{
    pthread_mutex_t mutex;
    pthread_mutex_init(&mutex, nullptr);
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    pthread_mutex_destroy(&mutex);
}

void allocate(Account &)
{
    void *volatile block = std::malloc(48);
    std::free(block);
}

void start_thread(Account &)
{
    std::thread([] {}).join();
}

void start_process(Account &)
{
    std::string path = "/bin/true";
    char *arguments[] = {path.data(), nullptr};
    pid_t child = 0;
    if (posix_spawn(&child, arguments[0], nullptr, nullptr, arguments, environ) != 0)
        std::abort();
    waitpid(child, nullptr, 0);
}

void borrow(Account &account)
{
    EXITSAN_POOL_ACQUIRE(accounts, &account.slot);
    EXITSAN_POOL_RELEASE(accounts, &account.slot);
}

using Step = void (*)(Account &);

// The cost of taking a stack grows with its depth.
[[gnu::noinline]] double fastest_round(int depth, Step step, Account &account, long count)
{
    double best = 1e18;
    if (depth > 0)
        best = fastest_round(depth - 1, step, account, count);
    for (int round = 0; depth == 0 && round < 7; round++) {
        const double start = now();
        for (long i = 0; i < count; i++)
            step(account);
        best = std::min(best, (now() - start) / static_cast<double>(count));
    }
    __asm__ volatile("");
    return best;
}

double on_threads(size_t threads, Step step, long count)
{
    std::vector<double> times(threads);
    std::vector<std::thread> running;
    for (size_t i = 0; i < threads; i++)
        running.emplace_back([&, i] { times[i] = fastest_round(12, step, accounts[i], count); });
    for (auto &thread : running)
        thread.join();
    return *std::max_element(times.begin(), times.end());
}

// Exit handlers run newest first, so these two bracket the map's destructor.
void time_exit(long count)
{
    static double start;
    static long nodes = count;
    std::atexit([] { std::printf("%f\n", (now() - start) / static_cast<double>(nodes)); });
    static std::map<long, long> table;
    for (long key = 0; key < count; key++)
        table.emplace_hint(table.end(), key, key);
    std::atexit([] { start = now(); });
}

void leave_idle_threads(long threads)
{
    static std::list<std::string> names;
    for (int i = 0; i < 3000; i++)
        std::atexit([] { names.pop_back(); }), names.emplace_back(100, 'x');
    for (long i = 0; i < threads; i++)
        std::thread([] {
            for (;;)
                sleep(60);
        }).detach();
    usleep(10000);
    std::printf("%f\n", now());
}

} // namespace

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const std::string name = argv[1];
    const long count = std::strtol(argv[2], nullptr, 10);
    const size_t cores = std::min<size_t>(std::thread::hardware_concurrency(), std::size(accounts));
    const std::map<std::string, std::pair<Step, size_t>> steps = {
        {"lock", {lock, 1}},
        {"lock-everywhere", {lock, cores}},
        {"rwlock", {read_lock, 1}},
        {"heap", {allocate, 1}},
        {"lifecycle", {lifecycle, 1}},
        {"thread", {start_thread, 1}},
        {"process", {start_process, 1}},
        {"pool", {borrow, 1}},
        {"pool-everywhere", {borrow, cores}},
    };
    if (name == "exit")
        time_exit(count);
    else if (name == "idle")
        leave_idle_threads(count);
    else
        std::printf("%f\n", on_threads(steps.at(name).second, steps.at(name).first, count));
}
