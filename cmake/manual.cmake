# The man page and the shells' completions, in manual/. They come from the program's tables, so they cannot fall behind.
add_custom_target(manual ALL)
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(WARNING "Without CMAKE_CROSSCOMPILING_EMULATOR, a cross build has no man page or completions.")
  return()
endif()
set(has_manual ON)

# fill_template is the program itself, except that --help gives its table of commands to tools/manual/template.c.
file(GLOB manual_sources CONFIGURE_DEPENDS tools/manual/*.c)
add_executable(fill_template cli/main.c ${manual_sources})
target_compile_definitions(fill_template PRIVATE help_program=template_fill)
target_include_directories(fill_template PRIVATE cli)
target_link_libraries(fill_template PRIVATE objects_cli)

string(TIMESTAMP today %Y-%m-%d UTC)
configure_file(tools/manual/vit22.1 manual/vit22.1.in @ONLY)
foreach(shell bash zsh fish)
  configure_file(tools/manual/vit22.${shell} manual/vit22.${shell}.in COPYONLY)
endforeach()

foreach(kind 1 bash zsh fish)
  set(file manual/vit22.${kind})
  add_custom_command(OUTPUT ${file}
                     COMMAND ${CMAKE_COMMAND} -E env VIT22_MPI=off ${CMAKE_CROSSCOMPILING_EMULATOR}
                             $<TARGET_FILE:fill_template> --help < ${file}.in > ${file}
                     DEPENDS fill_template ${PROJECT_BINARY_DIR}/${file}.in VERBATIM)
  target_sources(manual PRIVATE ${PROJECT_BINARY_DIR}/${file})
endforeach()
