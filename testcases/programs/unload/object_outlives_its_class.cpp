// A static holds an object whose virtual table went away with the plugin.
// LOAD: SHAPES
// EXPECT: error use-after-unload "libshapes.so"
// ROLE: use "Canvas::clear"
// NATIVE: SIGSEGV
#include "common.h"

struct Shape {
    virtual ~Shape() = default;
};

#ifdef SHAPES
struct Circle : Shape {
    ~Circle() override { puts("circle erased"); }
};
extern "C" Shape *make_shape() { return new Circle; }
#else
struct Canvas {
    NOINLINE void clear()
    {
        delete shape;
        shape = nullptr;
    }
    ~Canvas() { clear(); } // ROLE: use
    Shape *shape = nullptr;
} canvas;

int main()
{
    void *shapes = load(SHAPES_PATH);
    canvas.shape = reinterpret_cast<Shape *(*)()>(dlsym(shapes, "make_shape"))();
    if (FIXED)
        canvas.clear();
    dlclose(shapes); // ROLE: destroy
}
#endif
