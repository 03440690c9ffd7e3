# CPack runs this. What is linked goes into Depends, and what is loaded on first use into Recommends.
set(build ${CPACK_VIT22_BUILD})

# The packages, with versions, of the libraries that these files link.
function(linked_packages result)
  file(WRITE ${build}/control/debian/control "") # dpkg-shlibdeps will not run without one
  execute_process(COMMAND dpkg-shlibdeps -O --warnings=0 ${ARGN} WORKING_DIRECTORY ${build}/control
                  OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_VARIABLE errors RESULT_VARIABLE failed)
  if(failed OR NOT output MATCHES "^shlibs:Depends=(.*)")
    message(FATAL_ERROR "dpkg-shlibdeps could not name the packages that ${ARGN} needs: ${errors}")
  endif()
  string(REPLACE ", " ";" packages ${CMAKE_MATCH_1})
  set(${result} ${packages} PARENT_SCOPE)
endfunction()

# Empty if no package has it. dpkg may know a file in /usr/lib by its older place, in /lib.
function(package_of result file)
  get_filename_component(file ${file} REALPATH)
  string(REGEX REPLACE "^/usr/" "/" older ${file})
  execute_process(COMMAND dpkg-query -S ${file} ${older} OUTPUT_VARIABLE output ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" package "${output}")
  set(${result} ${package} PARENT_SCOPE)
endfunction()

function(find_as_compiler result name)
  execute_process(COMMAND ${CPACK_VIT22_COMPILER} -print-file-name=${name}
                  OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
  get_filename_component(path ${path} REALPATH)
  set(${result} ${path} PARENT_SCOPE)
endfunction()

# The packages of the libraries that this file names, as in "libtiff.so.6". Where it can load any of several, the one
# that counts is the one whose headers are here, to which libtiff.so leads.
function(named_packages result file)
  set(pattern "lib[a-zA-Z0-9_+-]+\\.so(\\.[0-9]+)+")
  file(STRINGS ${file} lines REGEX ${pattern})
  string(REGEX MATCHALL ${pattern} names "${lines}")
  list(REMOVE_DUPLICATES names)
  list(FILTER names EXCLUDE REGEX "^libvit22")
  foreach(name IN LISTS names)
    string(REGEX REPLACE "(\\.[0-9]+)+$" "" unversioned ${name})
    find_as_compiler(loaded ${name})
    find_as_compiler(developed ${unversioned})
    if(loaded STREQUAL developed)
      package_of(package ${loaded})
      if(NOT package)
        message(WARNING "${loaded} belongs to no package, so none can be recommended for it.")
      endif()
      list(APPEND packages ${package})
    endif()
  endforeach()
  set(${result} ${packages} PARENT_SCOPE)
endfunction()

linked_packages(depends ${build}/vit22 ${build}/libvit22.so)
named_packages(recommends ${build}/libvit22.so)
if(CPACK_VIT22_HAS_MPI)
  linked_packages(for_mpi ${build}/libvit22-mpi.so)
  list(APPEND recommends ${for_mpi})
endif()
if(CPACK_VIT22_LAUNCHER)
  package_of(CPACK_DEBIAN_PACKAGE_SUGGESTS ${CPACK_VIT22_LAUNCHER})
endif()

foreach(package IN LISTS depends)
  string(REGEX MATCH "^[^ ]+" package ${package})
  string(REPLACE "+" "\\+" package ${package})
  list(FILTER recommends EXCLUDE REGEX "^${package}( |$)")
endforeach()
list(REMOVE_DUPLICATES recommends)
list(SORT recommends)
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
list(JOIN recommends ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
