// Statics die in reverse order of construction. The pool is built after the engine, so it dies
// first, and the engine's destructor then locks its mutex. Linux shows nothing; macOS aborts.
//
//   g++ -g static_pool_mutex.cpp && exitsan ./a.out        (add -DFIXED for the cure)
//
// EXPECT: error lock-after-destroy "BufferPool::instance()::pool"
// ORACLE: SIGABRT
#include <cstdio>
#include <mutex>

class BufferPool
{
public:
    static BufferPool &instance()
    {
        static BufferPool pool; // ROLE: create "BufferPool::instance"
        return pool;
    }

    ~BufferPool() // ROLE: destroy "BufferPool::~BufferPool"
    {
        std::printf("pool closed, %d lent\n", lent_);
    }

    void lend(int buffers)
    {
        std::lock_guard<std::mutex> hold(mutex_);
        lent_ += buffers;
    }

private:
    int lent_ = 0;
    std::mutex mutex_;
};

class Engine
{
public:
    Engine()
    {
#ifdef FIXED
        BufferPool::instance(); // Built before the engine, so destroyed after it.
#endif
    }

    ~Engine()
    {
        BufferPool::instance().lend(-1); // ROLE: use
    }

    void start()
    {
        BufferPool::instance().lend(1);
    }
};

int main()
{
    static Engine engine;
    engine.start();
}
