cmake_minimum_required(VERSION 3.18)
project(vit22 VERSION 0.1.0 LANGUAGES C)

option(VIT22_TESTS "Build the tests, which need cmocka" OFF)
option(VIT22_DOWNLOADS "Download hf: models, if libcurl and Nettle are there" ON)
option(VIT22_WERROR "Treat warnings as errors" OFF)
option(VIT22_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(VIT22_SIMDE "Emulate AVX-512 with SIMDe, to test those kernels on any x86 CPU" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/compiler.cmake)
include(cmake/library.cmake)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(vit22_program ${cli_sources})
set_target_properties(vit22_program PROPERTIES OUTPUT_NAME vit22)
target_link_libraries(vit22_program PRIVATE vit22_static)

add_custom_target(examples)
file(GLOB examples CONFIGURE_DEPENDS examples/*.c)
foreach(source IN LISTS examples)
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE vit22_shared)
  add_dependencies(examples example_${name})
endforeach()

add_executable(idx_to_png tools/idx_to_png.c)
target_link_libraries(idx_to_png PRIVATE layer_format PkgConfig::images)

file(GLOB benchmarks CONFIGURE_DEPENDS bench/*.c)
foreach(source IN LISTS benchmarks)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE layer_train)
endforeach()

if(VIT22_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
