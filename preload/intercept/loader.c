/* Libraries coming and going, and the pointers into them that libc keeps. dlopen is left alone:
 * it searches the RUNPATH of whoever calls it. */
#include "preload/core/image.h"
#include "preload/core/modules.h"
#include "preload/core/unload.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

/* Each module's _init calls this profiling hook where it exists. */
EXPORT void __gmon_start__(void)
{
    modules_arrived(CALLER);
}

INTERCEPT(int, dlclose, void *handle)
{
    struct unload unload;
    unload_begin(&unload, handle, CALLER);
    int result = REAL(dlclose)(handle);
    int error = errno;
    unload_end(&unload);
    errno = error;
    return result;
}

INTERCEPT(int, pthread_key_create, pthread_key_t *key, void (*destructor)(void *))
{
    int error = REAL(pthread_key_create)(key, destructor);
    if (!error)
        unload_note_callback(TOUCH_KEY_DESTRUCTOR, *key, (uintptr_t)destructor, CALLER);
    return error;
}

INTERCEPT(int, pthread_key_delete, pthread_key_t key)
{
    unload_note_callback(TOUCH_KEY_DESTRUCTOR, key, 0, CALLER);
    return REAL(pthread_key_delete)(key);
}

INTERCEPT(int, putenv, char *string)
{
    unload_note_callback(TOUCH_ENVIRONMENT, (uintptr_t)string, (uintptr_t)string, CALLER);
    return REAL(putenv)(string);
}

/* Reading the environment later, from any thread, would race with this very call. */
INTERCEPT(int, setenv, const char *name, const char *value, int overwrite)
{
    int result = REAL(setenv)(name, value, overwrite);
    if (result == 0)
        image_variable_set(name, value);
    return result;
}
