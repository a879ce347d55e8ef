# What the wheel holds besides its Python: the library, the command and the notices.
cmake_minimum_required(VERSION 3.22)
project(falcongpu_wheel LANGUAGES NONE)

set(FALCONGPU_BUILT "" CACHE PATH "A finished build to take them from, instead of compiling")
add_custom_target(wheel_contents)
if(NOT FALCONGPU_BUILT)
  set(FALCONGPU_BUILT "${PROJECT_BINARY_DIR}/falcongpu")
  set(FALCONGPU_TESTS OFF CACHE BOOL "")
  set(CMAKE_SKIP_BUILD_RPATH ON)
  add_subdirectory(../.. falcongpu)
  add_dependencies(wheel_contents falcongpu falcongpu_library)
endif()

# A wheel cannot hold the links that lead to the library.
install(CODE "file(REAL_PATH \"${FALCONGPU_BUILT}/libfalcongpu.so\" library)
              file(INSTALL \"\${library}\" DESTINATION \"\${CMAKE_INSTALL_PREFIX}/falcongpu\"
                   TYPE PROGRAM RENAME libfalcongpu.so)" COMPONENT wheel)
install(PROGRAMS "${FALCONGPU_BUILT}/falcongpu" DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT wheel)
install(DIRECTORY "${FALCONGPU_BUILT}/notices/" DESTINATION "${SKBUILD_METADATA_DIR}/licenses" COMPONENT wheel)

# auditwheel adds these to the wheel.
include(../../cli/notices.cmake)
falcongpu_gather_notices("${PROJECT_BINARY_DIR}/notices" libssl-dev liblzma-dev libbz2-dev libzstd-dev libexpat1-dev
                         libutf8proc-dev)
install(DIRECTORY "${PROJECT_BINARY_DIR}/notices/" DESTINATION "${SKBUILD_METADATA_DIR}/licenses" COMPONENT wheel)
