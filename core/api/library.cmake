# libfalcongpu.so, and what tells other builds where it is.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
add_library(falcongpu_library SHARED ${sources})
add_library(falcongpu::falcongpu ALIAS falcongpu_library)
set(exports "${CMAKE_CURRENT_LIST_DIR}/exports.map")
set_target_properties(falcongpu_library PROPERTIES OUTPUT_NAME falcongpu EXPORT_NAME falcongpu
                      VERSION 1.0.0 SOVERSION 1 LINK_DEPENDS "${exports}"
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
                      PUBLIC_HEADER "${CMAKE_CURRENT_LIST_DIR}/falcongpu.h")
target_include_directories(falcongpu_library INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_LIST_DIR}>")
target_link_libraries(falcongpu_library PRIVATE falcongpu_jobs)
# It is never unloaded, because its handlers for fork() and exit() stay.
target_link_options(falcongpu_library PRIVATE "LINKER:--version-script=${exports}" LINKER:-z,nodelete)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/falcongpu)
install(TARGETS falcongpu_library EXPORT falcongpu INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT falcongpu NAMESPACE falcongpu:: FILE falcongpu-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(falcongpu-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/falcongpu-config-version.cmake DESTINATION ${package_folder})

# Relative to the file itself, so that a package may be unpacked anywhere.
file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT falcongpu.pc @ONLY CONTENT [[
Name: falcongpu
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${pcfiledir}/@headers@
Libs: -L${pcfiledir}/.. -lfalcongpu
]])
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/falcongpu.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
