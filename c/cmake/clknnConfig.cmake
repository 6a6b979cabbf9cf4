# What find_package(clknn) reads. It defines the target clknn::clknn.
if(NOT TARGET clknn::clknn)
  get_filename_component(_clknn_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(clknn::clknn SHARED IMPORTED)
  set_target_properties(clknn::clknn PROPERTIES
    IMPORTED_LOCATION "${_clknn_prefix}/lib/libclknn.so.0"
    IMPORTED_SONAME libclknn.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${_clknn_prefix}/include")
  unset(_clknn_prefix)
endif()
