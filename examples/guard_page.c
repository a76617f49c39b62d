// A task's stack is carved from the heap, with a guard page below it. A checkpoint then hands the
// whole heap to the kernel, and all that the user sees is "Bad address".
//
//   gcc -g guard_page.c && exitsan ./a.out
//
// EXPECT: error guard-page-access
// NATIVE: SIGABRT
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HEAP_PAGES = 8, GUARD_PAGE = 3 };

static size_t page_size;

static void create_task_stack(char *heap)
{
    mprotect(heap + GUARD_PAGE * page_size, page_size, PROT_NONE); // ROLE: destroy
}

static void write_checkpoint(const char *heap, int file)
{
    for (size_t page = 0; page < HEAP_PAGES; page++) {
#ifdef FIXED
        if (page == GUARD_PAGE)
            continue;
#endif
        if (write(file, heap + page * page_size, page_size) < 0) { // ROLE: use
            perror("checkpoint");
            abort();
        }
    }
}

int main(void)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    char *heap = mmap(NULL, HEAP_PAGES * page_size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    create_task_stack(heap);
    write_checkpoint(heap, fileno(tmpfile()));
    puts("checkpoint written");
}
