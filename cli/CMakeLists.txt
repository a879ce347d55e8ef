file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(falcongpu ${sources})
target_compile_definitions(falcongpu PRIVATE FALCONGPU_VERSION="${PROJECT_VERSION}")
target_link_libraries(falcongpu PRIVATE falcongpu_core CLI11::CLI11)
