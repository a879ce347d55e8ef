# How the sources that contain the mathematics are compiled. Each is compiled apart from the others.
set(core "${CMAKE_CURRENT_LIST_DIR}")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(FALCONGPU_LANE_SOURCES ${core}/cpu/lanes/avx2.cpp ${core}/cpu/lanes/avx512.cpp ${core}/cpu/lanes/sha256.cpp)
endif()

# A source's properties belong to one folder's targets, so each folder that compiles these calls this.
function(falcongpu_tune_mathematics)
  set(core "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  set_source_files_properties(${core}/cpu/key_maker.cpp ${core}/keys/key.cpp ${core}/formats/json.cpp
                              PROPERTIES COMPILE_OPTIONS -O3)
  set_source_files_properties(${core}/batch/scalar_signer.cpp ${core}/cpu/scalar_verifier.cpp
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  # The same source for each instruction set. It is always optimised, because it must inline everything: the
  # linker could otherwise choose its copy of a shared function for a processor that cannot run it.
  set(lane_options -O2 -mbmi -mbmi2 -mlzcnt)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    list(APPEND lane_options -mtune-ctrl=^inter_unit_moves_to_vec) # load constants; do not rebuild them in loops
  endif()
  set_source_files_properties(${core}/cpu/lanes/avx2.cpp PROPERTIES COMPILE_OPTIONS "${lane_options};-mavx2")
  set_source_files_properties(${core}/cpu/lanes/avx512.cpp ${core}/cpu/lanes/sha256.cpp PROPERTIES COMPILE_OPTIONS
                              "${lane_options};-mavx512f;-mavx512vl;-mavx512bw;-mavx512dq")
  if(FALCONGPU_SHORT_SANITIZE)
    set_property(SOURCE ${FALCONGPU_LANE_SOURCES} ${core}/batch/scalar_signer.cpp ${core}/cpu/scalar_verifier.cpp
                 ${core}/cpu/key_maker.cpp APPEND PROPERTY COMPILE_OPTIONS -O1 -fno-sanitize=all)
    set_property(SOURCE ${core}/keys/key.cpp ${core}/formats/json.cpp APPEND PROPERTY COMPILE_OPTIONS -O0)
  endif()
endfunction()
