# A toolchain file for the library on aarch64 Linux, with Debian's cross compiler.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
# Debian 12's libgcc is not built for BTI, and its atomics would turn BTI off for the whole library.
set(CMAKE_C_FLAGS_INIT "-mbranch-protection=standard -mno-outline-atomics")
