// A handler that is older than spdlog's registry asks it for a logger.
// PACKAGES: spdlog
// EXPECT: error lock-after-destroy "registry"
#include "common.h"

#include <spdlog/details/registry.h>

static void count_loggers()
{
    int count = 0;
    auto add_one = [&count](std::shared_ptr<spdlog::logger>) { count++; };
    spdlog::details::registry::instance().apply_all(add_one); // ROLE: use
}

int main()
{
    if (FIXED)
        spdlog::details::registry::instance();
    atexit(count_loggers);
    spdlog::details::registry::instance().drop_all();
}
