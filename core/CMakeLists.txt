file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(falcongpu_core STATIC ${sources})
set_source_files_properties(keys/key.cpp formats/json.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
target_link_libraries(falcongpu_core
  PUBLIC OpenSSL::Crypto Threads::Threads nlohmann_json::nlohmann_json
  PRIVATE falcongpu_kernels ZLIB::ZLIB LibLZMA::LibLZMA)
