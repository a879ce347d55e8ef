# What `cmake --install` and `cpack` deliver, besides the libraries in core/api and core/device.
include(GNUInstallDirs)
install(TARGETS falcongpu)
foreach(section 1 3 5 7)
  file(GLOB pages CONFIGURE_DEPENDS man/*.${section})
  install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endforeach()
install(FILES README.md examples/check_sidecar.py TYPE DOC)
install(FILES cli/serve/falcongpu@.socket DESTINATION lib/systemd/system)
# The unit needs the program's whole path, which is known only now. A package's is under /usr.
install(CODE "
  string(REGEX REPLACE \"^.*/_CPack_Packages/.*$\" /usr prefix \"\${CMAKE_INSTALL_PREFIX}\")
  get_filename_component(prefix \"\${prefix}\" ABSOLUTE)
  file(READ \"${PROJECT_SOURCE_DIR}/cli/serve/falcongpu@.service\" unit)
  string(REPLACE /usr/bin/falcongpu \"\${prefix}/${CMAKE_INSTALL_BINDIR}/falcongpu\" unit \"\${unit}\")
  file(WRITE \"${PROJECT_BINARY_DIR}/falcongpu@.service\" \"\${unit}\")")
install(FILES "${PROJECT_BINARY_DIR}/falcongpu@.service" DESTINATION lib/systemd/system)

include(cli/notices.cmake)
set(compiled_in libasio-dev libcli11-dev nlohmann-json3-dev)
if(FALCONGPU_STATIC)
  list(APPEND compiled_in libssl-dev zlib1g-dev liblzma-dev libbz2-dev libzstd-dev libexpat1-dev libutf8proc-dev
       libc6-dev libstdc++6)
endif()
falcongpu_gather_notices("${PROJECT_BINARY_DIR}/notices" ${compiled_in})
if(FALCONGPU_WITH_CUDA)
  file(WRITE "${PROJECT_BINARY_DIR}/notices/cuda-runtime.txt"
       "This software contains the CUDA ${CUDAToolkit_VERSION} runtime library, copyright NVIDIA Corporation.\n"
       "It is distributed under the CUDA Toolkit's licence agreement: https://docs.nvidia.com/cuda/eula/\n")
endif()
install(DIRECTORY "${PROJECT_BINARY_DIR}/notices" TYPE DOC)

install(FILES cli/completions/falcongpu.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME falcongpu)
install(FILES cli/completions/falcongpu.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
# Debian's zsh looks for a package's completions in a folder of its own.
install(CODE "
  set(folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES \"(^|/DEB/.*)/usr$\" AND EXISTS /etc/debian_version)
    set(folder vendor-completions)
  endif()
  file(INSTALL \"${PROJECT_SOURCE_DIR}/cli/completions/_falcongpu\"
       DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DATADIR}/zsh/\${folder}\")")

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The falcongpu project")
set(CPACK_PACKAGE_DESCRIPTION "Detached post-quantum signatures for folders, package repositories and firmware.")
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # which also runs ldconfig
if(FALCONGPU_STATIC)
  set(flavour static)
  set(CPACK_GENERATOR TGZ)
elseif(FALCONGPU_WITH_CUDA)
  set(flavour cuda)
else()
  set(flavour cpu)
endif()
set(CPACK_PACKAGE_FILE_NAME falcongpu-${PROJECT_VERSION}-${flavour}-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
