# MPI goes into a module of its own, which only a job of several ranks loads.
if(VIT22_MPI)
  find_package(MPI COMPONENTS C)
  if(NOT MPI_C_FOUND)
    message(WARNING "Without MPI, vit22 runs on one machine. Install libopenmpi-dev (Debian) or open-mpi (Homebrew).")
  endif()
endif()

add_custom_target(mpi_module)
if(VIT22_MPI AND MPI_C_FOUND)
  add_library(vit22-mpi MODULE src/comm/mpi/transport.c)
  target_include_directories(vit22-mpi PRIVATE src)
  target_link_libraries(vit22-mpi PRIVATE MPI::MPI_C)
  add_dependencies(mpi_module vit22-mpi)
endif()
add_dependencies(vit22_static mpi_module)
add_dependencies(vit22_shared mpi_module)

# It is installed beside the library. The program knows the way there, so that the whole prefix can be moved.
file(RELATIVE_PATH way_to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(src/comm/launch.c PROPERTIES COMPILE_DEFINITIONS WAY_TO_LIBRARIES="${way_to_libraries}/")
