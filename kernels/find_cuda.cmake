# Sets FALCONGPU_WITH_CUDA, and defines falcongpu_use_cuda(TARGET).
if(FALCONGPU_CUDA)
  # The version comes first, since an old nvcc may not even get through CMake's trial.
  find_program(nvcc NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc NO_CACHE)
  execute_process(COMMAND "${nvcc}" --version OUTPUT_VARIABLE nvcc_banner ERROR_QUIET)
  string(REGEX MATCH "release ([0-9.]+)" nvcc_release "${nvcc_banner}")
  set(nvcc_version "${CMAKE_MATCH_1}")
  if(nvcc_release AND nvcc_version VERSION_LESS 12.0)
    message(WARNING "${nvcc} is CUDA ${nvcc_version}, and the GPU back end needs 12.0 or later, so this build is for "
                    "the CPU only. Put a newer nvcc first on the PATH, or name it with -DCMAKE_CUDA_COMPILER.")
  else()
    include(CheckLanguage)
    check_language(CUDA)
    set(nvcc_works "${CMAKE_CUDA_COMPILER}")
  endif()
endif()

if(nvcc_works)
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}" CACHE STRING "CUDA architectures" FORCE)
  endif()
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    # Turing, Ampere (which Ada runs too), Hopper and Blackwell. Hopper's PTX is for whatever follows, and
    # Turing's for Jetson, which runs no other card's code.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 75-virtual 80-real 90-real 90-virtual)
    if(nvcc_version VERSION_GREATER_EQUAL 12.8)
      list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)
    endif()
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit 12.0 REQUIRED) # only now is it the compiler's own, whatever else is on the PATH
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "CMake knows this from 3.25.2")
  message(STATUS "GPU back end: CUDA ${CUDAToolkit_VERSION} for ${CMAKE_CUDA_ARCHITECTURES}")
  set(FALCONGPU_WITH_CUDA ON)
else()
  message(STATUS "GPU back end: none")
endif()

function(falcongpu_use_cuda target)
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 20 CUDA_EXTENSIONS OFF CUDA_RUNTIME_LIBRARY Static)
  list(JOIN host_options "," for_host)
  # Diagnostic 445 wrongly flags lambdas whose only parameter is a template parameter.
  set(cuda_options -fmad=false --expt-relaxed-constexpr -diag-suppress=445 "-Xcompiler=${for_host}")
  if(FALCONGPU_WERROR)
    list(APPEND cuda_options -Werror=all-warnings)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")
  # The static runtime looks for the driver only when asked, so the program starts without one.
  target_link_libraries(${target} PRIVATE CUDA::cudart_static)
endfunction()
