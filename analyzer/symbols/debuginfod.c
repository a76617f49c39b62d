#include "analyzer/symbols/debuginfod.h"

#include <dlfcn.h>
#include <glib.h>
#include <unistd.h>

/* debuginfod_find_debuginfo(3): a length of 0 says that the build id is in hexadecimal. */
typedef int find_function(void *client, const char *build_id, int length, char **path);

struct debuginfod {
    const char *obstacle;
    void *client;
    find_function *find_executable, *find_debuginfo;
    void (*end)(void *client);
};

static void *begin_client(struct debuginfod *servers)
{
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return NULL;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    servers->find_executable = dlsym(library, "debuginfod_find_executable");
    servers->find_debuginfo = dlsym(library, "debuginfod_find_debuginfo");
    servers->end = dlsym(library, "debuginfod_end");
    bool complete = begin && servers->find_executable && servers->find_debuginfo && servers->end;
    return complete ? begin() : NULL;
}

struct debuginfod *debuginfod_open(void)
{
    struct debuginfod *servers = g_new0(struct debuginfod, 1);
    const char *urls = g_getenv("DEBUGINFOD_URLS");
    if (!urls || !*urls) {
        servers->obstacle = "--debuginfod asked no server, since DEBUGINFOD_URLS is not set";
        return servers;
    }
    servers->client = begin_client(servers);
    if (!servers->client)
        servers->obstacle =
            "--debuginfod asked no server, since libdebuginfod.so.1 is not installed";
    return servers;
}

void debuginfod_close(struct debuginfod *servers)
{
    if (servers->client)
        servers->end(servers->client);
    g_free(servers);
}

const char *debuginfod_obstacle(const struct debuginfod *servers)
{
    return servers->obstacle;
}

char *debuginfod_fetch(struct debuginfod *servers, const char *build_id, bool debug_file)
{
    if (!servers->client)
        return NULL;
    find_function *find = debug_file ? servers->find_debuginfo : servers->find_executable;
    char *path = NULL;
    int descriptor = find(servers->client, build_id, 0, &path);
    if (descriptor < 0)
        return NULL;
    close(descriptor);
    return path;
}
