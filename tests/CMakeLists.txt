find_package(doctest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(falcongpu_tests ${sources})
target_link_libraries(falcongpu_tests PRIVATE falcongpu_core doctest::doctest)
# The tests spend their time in the library, so optimising them only slows the build.
target_compile_options(falcongpu_tests PRIVATE -O1)

add_test(NAME unit COMMAND falcongpu_tests --test-suite-exclude=gpu WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
add_test(NAME unit-gpu COMMAND falcongpu_tests --backend=gpu --test-suite=backend,gpu
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(unit-gpu PROPERTIES SKIP_RETURN_CODE 77)
