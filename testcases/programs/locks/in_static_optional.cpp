// A std::optional keeps its value in a union, and destroys it all the same.
// EXPECT: error lock-after-destroy "registry"
#include "common.h"

#include <mutex>
#include <optional>
#include <string>

struct Registry {
    std::mutex mutex;
    std::string name;
};

static Registry &instance()
{
    static std::optional<Registry> registry(std::in_place);
    static Registry *const pointer = &*registry;
    return *pointer;
}

static struct Client {
    Client()
    {
        if (FIXED)
            instance();
    }
    ~Client() { std::lock_guard<std::mutex> hold(instance().mutex); } // ROLE: use
} client;

int main() { instance(); }
