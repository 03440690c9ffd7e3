pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC support/test.c)
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_support PUBLIC PkgConfig::cmocka m)

# Makers of small images, clips and data sets.
file(GLOB fixture_sources CONFIGURE_DEPENDS fixtures/*.c)
add_library(test_fixtures STATIC ${fixture_sources})
target_link_libraries(test_fixtures PUBLIC test_support PkgConfig::images PkgConfig::formats)
target_include_directories(test_fixtures PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(test_fixtures PUBLIC CAN_DECODE_VIDEO=$<BOOL:${can_decode_video}>
                           CAN_DECODE_TIFF=$<BOOL:${can_decode_tiff}> CAN_DECODE_HEIF=$<BOOL:${can_decode_heif}>
                           COMPAT_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/compat")

# register_test(NAME command...). A test that exits with 77 was skipped.
function(register_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77
                       ENVIRONMENT "VIT22_BUILD=${PROJECT_BINARY_DIR};VIT22_SOURCE=${PROJECT_SOURCE_DIR}")
endfunction()

# add_tests(FOLDER libraries... [RUNS targets...]) makes the test FOLDER_NAME of each FOLDER/test_NAME.c, with the
# folder's other files. The targets are programs that the tests start.
function(add_tests folder)
  cmake_parse_arguments(tests "" "" RUNS ${ARGN})
  file(GLOB programs CONFIGURE_DEPENDS ${folder}/test_*.c)
  file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
  set(libraries ${tests_UNPARSED_ARGUMENTS} test_support)
  if(helpers)
    add_library(${folder}_helpers STATIC ${helpers})
    target_link_libraries(${folder}_helpers PUBLIC ${libraries})
    set(libraries ${folder}_helpers)
  endif()
  foreach(source IN LISTS programs)
    string(REGEX REPLACE ".*/test_(.*)\\.c$" "${folder}_\\1" name ${source})
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${libraries})
    if(tests_RUNS)
      add_dependencies(${name} ${tests_RUNS})
    endif()
    register_test(${name} ${name})
  endforeach()
endfunction()

add_tests(base layer_base)
add_tests(format layer_format)
add_tests(media layer_media test_fixtures ${image_writers})
add_tests(model layer_model)
add_tests(data layer_data test_fixtures)
add_tests(import layer_import test_fixtures)
add_tests(eval layer_eval test_fixtures)
add_tests(report layer_report)
add_tests(train layer_train test_fixtures)
add_tests(api vit22_static test_fixtures)
add_tests(faults layer_api import_helpers)
add_tests(compat layer_api test_fixtures)
add_tests(cli test_fixtures RUNS vit22_program examples)

# The mesh tests use Open MPI's options. Those that need a launcher skip themselves without one.
set(mpirun "")
if(TARGET vit22-mpi AND MPIEXEC_EXECUTABLE)
  execute_process(COMMAND ${MPIEXEC_EXECUTABLE} --version OUTPUT_VARIABLE launcher ERROR_QUIET)
  if(launcher MATCHES "Open MPI|OpenRTE")
    set(mpirun ${MPIEXEC_EXECUTABLE})
  endif()
endif()
add_tests(mesh cli_helpers vit22_static RUNS vit22_program)
target_compile_definitions(mesh_helpers PRIVATE MPIRUN_PATH="${mpirun}")

if(can_download)
  add_tests(hub layer_train test_fixtures)
else()
  register_test(hub sh -c "echo skipped: this build cannot download && exit 77")
endif()

foreach(name exports layers packages)
  register_test(scripts_${name} ${CMAKE_CURRENT_SOURCE_DIR}/scripts/test_${name}.sh)
endforeach()
foreach(reader man bash zsh fish)
  register_test(scripts_manual_${reader} ${CMAKE_CURRENT_SOURCE_DIR}/scripts/test_manual.sh ${reader})
endforeach()

# A locale with decimal commas, where the system can make one. Elsewhere the tests that want it skip themselves.
find_program(LOCALEDEF localedef)
if(LOCALEDEF AND EXISTS /usr/share/i18n/locales/de_DE)
  add_custom_command(OUTPUT de_DE.ISO-8859-1/LC_NUMERIC
                     COMMAND ${LOCALEDEF} -i de_DE -f ISO-8859-1 ./de_DE.ISO-8859-1)
  add_custom_target(comma_locale DEPENDS de_DE.ISO-8859-1/LC_NUMERIC)
  add_dependencies(base_text comma_locale)
  add_dependencies(report_plot comma_locale)
  set_property(TEST base_text report_plot APPEND PROPERTY ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})
endif()

add_subdirectory(conformance)
add_subdirectory(fuzz)
add_subdirectory(parity)
