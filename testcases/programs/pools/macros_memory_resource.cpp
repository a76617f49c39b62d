// A std::pmr resource is built after the container that uses it, and so dies first.
// EXPECT: error dangling-pool-entry "frame arena"
// ROLE: destroy "Arena::~Arena"
#include "common.h"

#include <exitsan.h>
#include <memory_resource>
#include <vector>

class Arena final : public std::pmr::memory_resource
{
public:
    Arena() { EXITSAN_POOL_CREATE(this, "frame arena"); }
    ~Arena() override
    {
        EXITSAN_POOL_DESTROY(this);
        opaque(this);
    }

    void *do_allocate(size_t size, size_t) override
    {
        void *block = malloc(size);
        EXITSAN_POOL_ACQUIRE(this, block);
        return block;
    }
    void do_deallocate(void *block, size_t, size_t) override
    {
        EXITSAN_POOL_RELEASE(this, block); // ROLE: use
        free(block);
    }
    bool do_is_equal(const memory_resource &other) const noexcept override
    {
        return this == &other;
    }
};

static Arena &frame_arena()
{
    static Arena arena;
    return arena;
}

// The calls name Arena itself, so that they do not depend on the dead object's virtual table.
struct Scene {
    Scene()
    {
        if (FIXED)
            frame_arena();
    }
    ~Scene() { frame_arena().do_deallocate(vertices, 64, 8); }
    void *vertices = nullptr;
} scene;

int main()
{
    std::pmr::vector<int> scratch({1, 2, 3}, &frame_arena()); // NOT-ROLE: create
    scene.vertices = frame_arena().allocate(64, 8);           // ROLE: create
}
