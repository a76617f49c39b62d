// dlclose destroys a plugin's statics in the wrong order, and the plugin is gone by the report.
// LOAD: MIXER
// FLAGS: -fvisibility=hidden
// EXPECT: error lock-after-destroy "voices"
// ROLE: destroy "Voices::~Voices"
#include "common.h"

#ifdef MIXER
#include <mutex>

struct Voices {
    ~Voices() { puts("voices gone"); }
    int playing = 0;
    std::mutex mutex;
};

static void play(int change)
{
    static Voices voices;
    std::lock_guard<std::mutex> hold(voices.mutex);
    voices.playing += change;
}

static struct Music {
    Music()
    {
        if (FIXED)
            play(0);
    }
    ~Music() { play(-1); } // ROLE: use
} music;

extern "C" __attribute__((visibility("default"))) void mixer_start() { play(1); }
#else
int main()
{
    void *mixer = load(MIXER_PATH);
    find_action(mixer, "mixer_start")();
    dlclose(mixer);
    puts("closed");
}
#endif
