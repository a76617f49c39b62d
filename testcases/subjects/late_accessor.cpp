// An exit handler calls the accessor of a static that has been destroyed. The argument says what
// it then does, or is `fixed`.
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

static const char *mode;
static bool is(const std::string &name)
{
    return name == mode;
}

static bool is_gone;

struct Settings {
    Settings()
    {
        puts("built");
    }
    [[gnu::noinline]] ~Settings()
    {
        is_gone = true;
        puts("destroyed");
    }
    volatile long level = 3, spare = 0;
};

[[gnu::noinline]] static Settings &settings()
{
    static Settings only;
    if (is_gone && is("rebuilds")) {
        new (&only) Settings;
        atexit([] { only.~Settings(); });
    }
    return only;
}

static void sign_off()
{
    Settings &late = settings();
    if (is("forks") && fork() == 0)
        _exit(0);
    if (is("writes"))
        late.spare = 1;
    else if (is("touches_neighbour"))
        (void)reinterpret_cast<volatile char *>(&late)[sizeof late];
    else if (!is("tests_flag") || !is_gone)
        printf("level %ld\n", late.level);
    wait(nullptr);
    settings();
}

int main(int, char **argv)
{
    mode = argv[1];
    if (is("fixed"))
        settings();
    atexit(sign_off);
    settings();
}
