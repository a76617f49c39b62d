/* Hardware watchpoints that send no signal and keep no descriptor: the first access leaves a sample
 * in the event's buffer, and the event lives as long as that is mapped. */
#include "preload/platform/linux/syscalls.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

/* A header page, and one for samples. */
static size_t buffer_size(void)
{
    return 2 * platform_page_size();
}

void *platform_watch_word(uintptr_t address)
{
    struct perf_event_attr request = {
        .type = PERF_TYPE_BREAKPOINT,
        .size = PERF_ATTR_SIZE_VER1,
        .bp_type = HW_BREAKPOINT_RW,
        .bp_addr = address,
        .bp_len = HW_BREAKPOINT_LEN_8,
        .sample_period = 1,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    long event = SYSCALL(perf_event_open, &request, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0)
        return NULL;
    long buffer = SYSCALL(mmap, NULL, buffer_size(), PROT_READ, MAP_SHARED, event, 0);
    if (!syscall_failed(buffer))
        SYSCALL(ioctl, event, PERF_EVENT_IOC_REFRESH, 1); /* on, for one sample */
    SYSCALL(close, event);
    return syscall_failed(buffer) ? NULL : (void *)buffer;
}

bool platform_end_watch(void *watch)
{
    bool was_used = LOAD(((struct perf_event_mmap_page *)watch)->data_head) != 0;
    platform_unmap(watch, buffer_size());
    return was_used;
}
