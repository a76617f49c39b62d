# A toolchain file for the library on macOS, with zig. ZIG is its path; ZIG_CPU is aarch64 or x86_64.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR ${ZIG_CPU})
set(CMAKE_C_COMPILER ${ZIG} cc -target ${ZIG_CPU}-macos.11.0)
set(CMAKE_ASM_COMPILER ${CMAKE_C_COMPILER})
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG ZIG_CPU)
# CMake insists on having one, and uses it only to install.
set(CMAKE_INSTALL_NAME_TOOL llvm-install-name-tool)
