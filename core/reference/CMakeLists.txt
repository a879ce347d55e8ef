# Only the tests link this, and it uses nothing else of the project.
add_library(falcongpu_reference STATIC EXCLUDE_FROM_ALL falcon.cpp primitives.cpp)
target_link_libraries(falcongpu_reference PRIVATE OpenSSL::Crypto)
