// ibv_reg_mr cannot pin a guard page. With no RDMA device at hand, a stand-in library keeps the
// contract in its manual: null on failure, with the kernel's reason in errno.
// CASES: plain iova iova2
// LINK: VERBS
// EXPECT: error guard-page-access
// NATIVE: 1
#include "common.h"

#include <stdint.h>

void *ibv_reg_mr(void *domain, void *start, size_t size, int access);
void *ibv_reg_mr_iova(void *domain, void *start, size_t size, uint64_t iova, int access);
void *ibv_reg_mr_iova2(void *domain, void *start, size_t size, uint64_t iova, unsigned access);

#ifdef VERBS
static void *pin(char *start, size_t size)
{
    for (size_t offset = 0; offset < size; offset += PAGE)
        if (access(start + offset, F_OK) != 0 && errno == EFAULT)
            return NULL;
    return start;
}

void *ibv_reg_mr(void *domain, void *start, size_t size, int access)
{
    return (void)domain, (void)access, pin(start, size);
}

void *ibv_reg_mr_iova(void *domain, void *start, size_t size, uint64_t iova, int access)
{
    return (void)domain, (void)iova, (void)access, pin(start, size);
}

void *ibv_reg_mr_iova2(void *domain, void *start, size_t size, uint64_t iova, unsigned access)
{
    return (void)domain, (void)iova, (void)access, pin(start, size);
}
#else
static NOINLINE void *expose(char *start, size_t size) // ROLE: use "expose"
{
    if (is_case("iova"))
        return ibv_reg_mr_iova(NULL, start, size, 0, 0);
    return is_case("iova2") ? ibv_reg_mr_iova2(NULL, start, size, 0, 0)
                            : ibv_reg_mr(NULL, start, size, 0);
}

int main(void)
{
    char *heap = map_pages(3);
    mprotect(heap + PAGE, PAGE, PROT_NONE); // ROLE: destroy
    /* The twin falls back on the part before the guard. */
    for (size_t pages = 3; !expose(heap, pages * PAGE); pages--)
        if (!FIXED)
            exit(1);
}
#endif
