// An object lives until its destructor returns: its members and bases may still lock.
#include "common.h"

#include <mutex>

struct Base {
    ~Base()
    {
        std::lock_guard<std::mutex> hold(mutex);
        puts("base");
    }
    std::mutex mutex;
};

struct Subscription {
    ~Subscription()
    {
        std::lock_guard<std::mutex> hold(owner.mutex);
        puts("member");
    }
    Base &owner;
};

struct Service : Base {
    ~Service()
    {
        std::lock_guard<std::mutex> hold(mutex);
        puts("service");
    }
    Subscription subscription{*this};
};

Service global, array[2];

int main() { static Service local; }
