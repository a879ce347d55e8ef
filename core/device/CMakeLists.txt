# Also a project of its own, for cross-compiling: it needs nothing that the program does.
cmake_minimum_required(VERSION 3.22)
project(falcongpu_verify VERSION 1.0.0 LANGUAGES CXX)
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(falcongpu_verify STATIC verify.cpp)
add_library(falcongpu::verify ALIAS falcongpu_verify)
set_target_properties(falcongpu_verify PROPERTIES EXPORT_NAME verify PUBLIC_HEADER falcongpu_verify.h
                      CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_VISIBILITY_PRESET default)
target_include_directories(falcongpu_verify PRIVATE ../.. INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
target_compile_options(falcongpu_verify PRIVATE -Os -fno-exceptions -fno-rtti -ffunction-sections -fdata-sections)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/falcongpu_verify)
install(TARGETS falcongpu_verify EXPORT falcongpu_verify INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT falcongpu_verify NAMESPACE falcongpu:: FILE falcongpu_verify-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(falcongpu_verify-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/falcongpu_verify-config-version.cmake DESTINATION ${package_folder})

# Relative to the file itself, so that a package may be unpacked anywhere.
file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT falcongpu_verify.pc @ONLY CONTENT [[
Name: falcongpu_verify
Description: Verifies raw Falcon signatures on a small device
Version: @PROJECT_VERSION@
Cflags: -I${pcfiledir}/@headers@
Libs: -L${pcfiledir}/.. -lfalcongpu_verify
]])
install(FILES ${PROJECT_BINARY_DIR}/falcongpu_verify.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
