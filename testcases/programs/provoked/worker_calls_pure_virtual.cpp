// OPTIONS: --provoke=threads
// EXPECT: error use-after-destroy "thermometer"
// STATUS: 66|SIGABRT
#include "common.h"

struct Sensor {
    NOINLINE virtual ~Sensor() { opaque(this); }
    virtual int read() = 0;
};

struct Thermometer : Sensor {
    int read() override { return 21; }
};

static void *poll_sensor(void *sensor)
{
    for (;; sleep(FIVE_MINUTES_S))
        static_cast<Sensor *>(opaque(sensor))->read(); // ROLE: use
}

int main()
{
    static Thermometer thermometer;
    Sensor *sensor = FIXED ? new Thermometer : &thermometer;
    pthread_detach(start_thread(poll_sensor, sensor)); // ROLE: create
    await_threads_asleep();
}
