# What is installed, which the target `product` builds. No file names the prefix, so it can be chosen after the build.
include(CMakePackageConfigHelpers)
add_custom_target(product)
add_dependencies(product vit22_program vit22_shared vit22_archive manual)
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE)

install(TARGETS vit22_program)
install(TARGETS vit22_shared vit22_archive EXPORT vit22 INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/vit22.h TYPE INCLUDE)
if(TARGET vit22-mpi)
  install(TARGETS vit22-mpi DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

# ---- pkg-config and find_package ----

foreach(folder LIBDIR INCLUDEDIR)
  file(RELATIVE_PATH way_to_${folder} ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_${folder}})
endforeach()
file(RELATIVE_PATH way_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" way_to_prefix ${way_to_prefix})
list(JOIN static_link_flags " " private_libraries)
configure_file(cmake/vit22.pc.in vit22.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/vit22.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set_target_properties(vit22_shared PROPERTIES EXPORT_NAME vit22)
set_target_properties(vit22_archive PROPERTIES EXPORT_NAME static)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/vit22)
write_basic_package_version_file(vit22-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT vit22 NAMESPACE vit22:: FILE vit22-targets.cmake DESTINATION ${package_folder})
install(FILES cmake/vit22-config.cmake ${PROJECT_BINARY_DIR}/vit22-config-version.cmake DESTINATION ${package_folder})

# ---- Documents and completion ----

install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples recipes TYPE DOC)

if(has_manual)
  set(manual ${PROJECT_BINARY_DIR}/manual)
  set(man_page ${manual}/vit22.1)
  set(zsh_folder site-functions)
  if(VIT22_DEB)
    add_custom_command(OUTPUT ${man_page}.gz COMMAND gzip -9nkf ${man_page} DEPENDS ${man_page} VERBATIM)
    string(APPEND man_page .gz)
    target_sources(manual PRIVATE ${man_page})
    set(zsh_folder vendor-completions)
  endif()
  install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${manual}/vit22.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME vit22)
  install(FILES ${manual}/vit22.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${zsh_folder} RENAME _vit22)
  install(FILES ${manual}/vit22.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endif()
