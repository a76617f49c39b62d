cmake_minimum_required(VERSION 3.20)
project(exitsan VERSION 1.0.0 DESCRIPTION "A shutdown sanitizer" LANGUAGES C ASM)

option(EXITSAN_WERROR "Treat warnings as errors" OFF)
option(EXITSAN_SANITIZE "Build the analyzer with ASan and UBSan" OFF)
option(EXITSAN_PRELOAD_ONLY "Build the library alone, as for a cross-build" ${APPLE})

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_library(exitsan_common INTERFACE)
target_include_directories(exitsan_common INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(exitsan_common INTERFACE _GNU_SOURCE)
target_compile_options(exitsan_common INTERFACE
  "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes;-Wvla>"
  $<$<BOOL:${EXITSAN_WERROR}>:-Werror>)

add_subdirectory(preload)
if(NOT EXITSAN_PRELOAD_ONLY)
  add_subdirectory(analyzer)
endif()
