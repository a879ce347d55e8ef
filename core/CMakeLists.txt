file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/cpu/lanes/")
add_library(falcongpu_core STATIC ${sources})
set_source_files_properties(cpu/key_maker.cpp keys/key.cpp formats/json.cpp PROPERTIES COMPILE_OPTIONS -O3)

# The same source for each instruction set. It is always optimised, because it must inline everything: the
# linker could otherwise choose its copy of a shared function for a processor that cannot run it.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(falcongpu_core PRIVATE cpu/lanes/avx2.cpp cpu/lanes/avx512.cpp)
  set_source_files_properties(cpu/lanes/avx2.cpp PROPERTIES COMPILE_OPTIONS "-O2;-mavx2;-mbmi;-mbmi2;-mlzcnt")
  set_source_files_properties(cpu/lanes/avx512.cpp PROPERTIES COMPILE_OPTIONS
                              "-O2;-mavx512f;-mavx512vl;-mavx512bw;-mavx512dq;-mbmi;-mbmi2;-mlzcnt")
endif()

target_link_libraries(falcongpu_core
  PUBLIC OpenSSL::Crypto Threads::Threads nlohmann_json::nlohmann_json
  PRIVATE falcongpu_kernels ZLIB::ZLIB LibLZMA::LibLZMA)
