include("${CMAKE_CURRENT_LIST_DIR}/exitsan-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/exitsan-tests.cmake")
