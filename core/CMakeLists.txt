file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/core/(cpu/lanes|device|reference)/")
if(FALCONGPU_CHECK_SECRETS)
  list(FILTER sources EXCLUDE REGEX "/core/(bench|formats|jobs)/") # they never see a secret
endif()
add_library(falcongpu_core STATIC ${sources})
set_source_files_properties(cpu/key_maker.cpp keys/key.cpp formats/json.cpp PROPERTIES COMPILE_OPTIONS -O3)

# The same source for each instruction set. It is always optimised, because it must inline everything: the
# linker could otherwise choose its copy of a shared function for a processor that cannot run it.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(falcongpu_core PRIVATE cpu/lanes/avx2.cpp cpu/lanes/avx512.cpp)
  set(lane_options -O2 -mbmi -mbmi2 -mlzcnt)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    list(APPEND lane_options -mtune-ctrl=^inter_unit_moves_to_vec) # load constants; do not rebuild them in loops
  endif()
  set_source_files_properties(cpu/lanes/avx2.cpp PROPERTIES COMPILE_OPTIONS "${lane_options};-mavx2")
  set_source_files_properties(cpu/lanes/avx512.cpp PROPERTIES COMPILE_OPTIONS
                              "${lane_options};-mavx512f;-mavx512vl;-mavx512bw;-mavx512dq")
endif()

target_link_libraries(falcongpu_core
  PUBLIC OpenSSL::Crypto Threads::Threads nlohmann_json::nlohmann_json
  PRIVATE falcongpu_kernels ZLIB::ZLIB LibLZMA::LibLZMA)

add_subdirectory(device)
add_subdirectory(reference)
