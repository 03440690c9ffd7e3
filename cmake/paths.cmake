# What is built names its sources from the top of the repository, and so does not depend on where it was built.
if(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  get_filename_component(real_binary_dir ${PROJECT_BINARY_DIR} REALPATH)
  add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -ffile-prefix-map=${real_binary_dir}=.)
  # Given line numbers, clang tells OpenMP each region's path, and does not map it.
  set_source_files_properties(src/base/parallel.c PROPERTIES COMPILE_OPTIONS $<$<C_COMPILER_ID:Clang>:-g0>)
endif()

# Once installed, it still finds libraries in folders that the system does not search, such as a cluster's MPI.
if(NOT VIT22_DEB)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()
