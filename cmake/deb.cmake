# The Debian package: everything in install.cmake, as one.
set(VIT22_MAINTAINER "" CACHE STRING "The package's maintainer, as Name <address>")
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "${VIT22_MAINTAINER}")
if(NOT VIT22_MAINTAINER)
  execute_process(COMMAND git log -1 --format=%ae WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                  OUTPUT_VARIABLE address OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT address)
    message(FATAL_ERROR "Outside a git clone, name the package's maintainer: make deb MAINTAINER='Name <address>'")
  endif()
  set(CPACK_DEBIAN_PACKAGE_MAINTAINER "vit22 maintainers <${address}>")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "train and run Vision Transformers on a CPU")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A program and C library that trains, probes, calibrates and runs Vision
Transformers. It has the ViT-22B architecture, and loads public checkpoints.

The recommended libraries are loaded on first use: for further formats of
images and data sets, video, downloads, and jobs of several ranks.")
install(FILES LICENSE TYPE DOC RENAME copyright)

set(control ${PROJECT_BINARY_DIR}/control)
file(WRITE ${control}/triggers "activate-noawait ldconfig\n")
file(WRITE ${control}/shlibs "libvit22 ${PROJECT_VERSION_MAJOR} vit22 (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/triggers ${control}/shlibs)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# Depends and Recommends are read from the built files, so only once CPack runs.
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/deb_relations.cmake)
set(CPACK_VIT22_BUILD ${PROJECT_BINARY_DIR})
set(CPACK_VIT22_COMPILER ${CMAKE_C_COMPILER})
if(TARGET vit22-mpi)
  set(CPACK_VIT22_HAS_MPI ON)
  set(CPACK_VIT22_LAUNCHER ${MPIEXEC_EXECUTABLE})
endif()
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
