file(GLOB sources CONFIGURE_DEPENDS *.cpp bench/*.cpp serve/*.cpp)
add_library(falcongpu_cli OBJECT ${sources})
target_link_libraries(falcongpu_cli PUBLIC falcongpu_jobs PRIVATE CLI11::CLI11)
target_include_directories(falcongpu_cli SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
set_source_files_properties(main.cpp options.cpp bench/stages.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(FALCONGPU_QUICK_BUILD)
  target_compile_definitions(falcongpu_cli PRIVATE make_profiled_cpu_backend=make_cpu_backend)
else() # see bench/profiled_names.hpp
  get_target_property(sources falcongpu_cpu SOURCES)
  add_library(falcongpu_profiled STATIC ${sources} ../core/batch/host_executor.cpp ../core/batch/scalar_signer.cpp)
  target_compile_options(falcongpu_profiled PRIVATE -include "${CMAKE_CURRENT_SOURCE_DIR}/bench/profiled_names.hpp")
  target_link_libraries(falcongpu_profiled PRIVATE falcongpu_keys)
  target_link_libraries(falcongpu_cli PUBLIC falcongpu_profiled)
  falcongpu_tune_mathematics()
endif()

add_executable(falcongpu)
target_link_libraries(falcongpu PRIVATE falcongpu_cli)
