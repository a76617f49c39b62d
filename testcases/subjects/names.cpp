// Calls mark() from each kind of function, on a line that says what the function must be called.
// clang-format off
#include <functional>
#include <string>
#include <vector>

void mark();

namespace shop {
struct Till {
    Till() { mark(); }  // NAME: shop::Till::Till
    ~Till() { mark(); } // NAME: shop::Till::~Till
    std::string label() const & { return mark(), "till"; } // NAME: shop::Till::label
    bool operator<(const Till &) const { return mark(), true; } // NAME: shop::Till::operator<
    void operator()(int) { mark(); } // NAME: shop::Till::operator()
    void open();
};

void Till::open()
{
    std::function<void()> later = [this] { mark(); }; // NAME: shop::Till::open::{lambda}
    later();
    auto generic = [](auto) { mark(); }; // NAME: shop::Till::open::{lambda}
    generic(1);
    struct Local {
        ~Local() { mark(); } // NAME: shop::Till::open::Local::~Local
    } local;
}

static void file_local(long)
{
    [] { [] { mark(); }(); }(); // NAME: shop::file_local::{lambda}::{lambda}
    mark(); // NAME: shop::file_local
}

namespace {
struct Hidden {
    ~Hidden();
    template <class T> static void take(T) { mark(); } // NAME: shop::Hidden::take<unsigned long>
};
Hidden::~Hidden()
{
    mark(); // NAME: shop::Hidden::~Hidden
}
} // namespace

template <class T, unsigned N> struct Shelf {
    static void fill() { mark(); } // NAME: shop::Shelf<shop::Hidden, 3>::fill
};

template <class F> void apply(F)
{
    mark(); // NAME: shop::apply<...>
}

auto at_file_scope = [] { mark(); }; // NAME: shop::{lambda}
} // namespace shop

extern "C" void plain_c()
{
    mark(); // NAME: plain_c
}

int main()
{
    shop::Till till;
    till.open();
    till(till.label().size() + (till < till));
    shop::file_local(1);
    shop::Hidden().take(1UL);
    shop::Shelf<shop::Hidden, 3>::fill();
    shop::apply([] {});
    shop::apply(std::vector<const char *>());
    shop::at_file_scope();
    plain_c();
    [] { mark(); }(); // NAME: main::{lambda}
}

// Prints each caller's offset.
#include <cstdio>
#include <link.h>
__attribute__((noinline)) void mark()
{
    std::printf("%lx\n", (unsigned long)__builtin_return_address(0) - 1 - _r_debug.r_map->l_addr);
}
