// A runtime unloads its component when it finalizes, but keeps the component's callback. After a
// restart it calls into memory that is no longer mapped.
//
//   gcc -g -shared -fPIC -DCOMPONENT stale_component.c -o libcomponent.so
//   gcc -g stale_component.c && exitsan ./a.out
//
// LOAD: COMPONENT
// EXPECT: error use-after-unload "libcomponent.so" "component_poll"
// NATIVE: SIGSEGV
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef COMPONENT

void component_poll(void)
{
    puts("polled");
}

#else

#ifndef COMPONENT_PATH
#define COMPONENT_PATH "./libcomponent.so"
#endif

static void *component;
static void (*poll_callback)(void);

static void runtime_init(void)
{
    if (poll_callback)
        return; // It looks as if the component were still there.
    component = dlopen(COMPONENT_PATH, RTLD_NOW);
    if (!component) {
        fprintf(stderr, "%s\n", dlerror());
        exit(EXIT_FAILURE);
    }
    poll_callback = (void (*)(void))dlsym(component, "component_poll");
}

static void runtime_finalize(void)
{
    dlclose(component); // ROLE: destroy
#ifdef FIXED
    poll_callback = NULL;
#endif
}

int main(void)
{
    for (int session = 0; session < 2; session++) {
        runtime_init();
        poll_callback(); // ROLE: use
        runtime_finalize();
    }
}

#endif
