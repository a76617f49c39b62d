// Prints which handlers run, in which order and with which arguments.
// CASES: return exit quick_exit _exit _Exit exit_group pthread_exit
// NATIVE[return exit quick_exit _exit _Exit exit_group]: 7
// LINK: EARLY
#include "common.h"

#include <sys/syscall.h>

struct Loud {
    ~Loud() { dprintf(STDOUT_FILENO, "%s\n", name); }
    const char *name;
};

#ifdef EARLY
static Loud in_library{"library static"};
__attribute__((constructor)) static void start()
{
    atexit([] { Loud{"library atexit"}; });
}
__attribute__((destructor)) static void stop() { Loud{"library destructor"}; }
void use_library() { static Loud lazy{"library lazy static"}; }
#else
void use_library();

static Loud global{"global"};
__attribute__((destructor)) static void unload() { Loud{"program destructor"}; }

static void repeated() { Loud{"registered twice"}; }

static void register_more()
{
    static Loud late{"static built during exit"};
    atexit([] { Loud{"registered during exit"}; });
}

static void show_status(int status, void *name)
{
    dprintf(STDOUT_FILENO, "%s %d\n", static_cast<char *>(name), status);
}

int main()
{
    static char name[] = "on_exit";
    puts("buffered, so only a full exit shows it");
    atexit(repeated);
    on_exit(show_status, name);
    use_library();
    atexit(register_more);
    thread_local Loud per_thread{"thread_local"};
    atexit(repeated);
    at_quick_exit([] { Loud{"first quick"}; });
    at_quick_exit([] { Loud{"second quick"}; });

    if (is_case("exit"))
        exit(7);
    if (is_case("quick_exit"))
        quick_exit(7);
    if (is_case("_exit"))
        _exit(7);
    if (is_case("_Exit"))
        _Exit(7);
    if (is_case("exit_group"))
        syscall(SYS_exit_group, 7);
    if (is_case("pthread_exit"))
        pthread_exit(nullptr);
    return 7;
}
#endif
