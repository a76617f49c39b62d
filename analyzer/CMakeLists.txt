find_package(PkgConfig REQUIRED)
pkg_check_modules(ANALYZER REQUIRED IMPORTED_TARGET
  glib-2.0 jansson libdw libelf libunwind-ptrace libunwind-generic)
find_library(IBERTY_LIBRARY iberty REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c ${PROJECT_SOURCE_DIR}/reports/*.c)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")

# All but main(), so that property tests and fuzzers can link it.
add_library(exitsan_analyzer STATIC ${sources})
target_link_libraries(exitsan_analyzer PUBLIC exitsan_common PkgConfig::ANALYZER ${IBERTY_LIBRARY} m)
target_compile_definitions(exitsan_analyzer PUBLIC EXITSAN_VERSION="${PROJECT_VERSION}")
include(${PROJECT_SOURCE_DIR}/reports/html/embed.cmake)
exitsan_embed_page(exitsan_analyzer)
if(EXITSAN_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(exitsan_analyzer PUBLIC ${sanitizers})
  target_link_options(exitsan_analyzer PUBLIC ${sanitizers})
endif()

# The command finds its library by this path, so that an install prefix may move.
file(RELATIVE_PATH library_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(supervise/environment.c PROPERTIES
  COMPILE_DEFINITIONS EXITSAN_LIBRARY_FROM_BIN="${library_from_bin}")

add_executable(exitsan cli/main.c)
target_link_libraries(exitsan PRIVATE exitsan_analyzer)
