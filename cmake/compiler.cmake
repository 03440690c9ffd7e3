# Flags for everything that is compiled here.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")

add_compile_definitions(_GNU_SOURCE _DARWIN_C_SOURCE _FILE_OFFSET_BITS=64)
# Contraction is off so that a multiply-add is fused only where the source says so.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wpedantic -Wshadow -Wvla -Wformat=2
                    -Wstrict-prototypes -Wmissing-prototypes -Wno-format-nonliteral -Wno-missing-field-initializers)

if(VIT22_WERROR)
  add_compile_options(-Werror)
endif()

option(VIT22_FUZZ "Build the targets of tests/fuzz for libFuzzer, with clang and the sanitizers" OFF)
if(VIT22_FUZZ)
  if(NOT CMAKE_C_COMPILER_ID MATCHES "Clang")
    message(FATAL_ERROR "libFuzzer needs clang: set CMAKE_C_COMPILER, in a new build folder.")
  endif()
  set(VIT22_TESTS ON)
  set(VIT22_SANITIZE ON)
  set(layer_options -fsanitize=fuzzer-no-link)
endif()

if(VIT22_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
elseif(VIT22_RACES)
  # Only the library is watched, which is much quicker. Copies and fills that the compiler wrote out would not be.
  set(layer_options -fsanitize=thread -fno-builtin-memcpy -fno-builtin-memmove -fno-builtin-memset)
  add_compile_definitions(VIT22_RACES)
  add_link_options(-fsanitize=thread)
endif()

if(VIT22_SANITIZE OR VIT22_RACES)
  add_compile_definitions(VIT22_SANITIZED)
  add_library(sanitizer_options INTERFACE)
  add_library(sanitizer_options_object OBJECT cmake/sanitizer_options.c)
  target_sources(sanitizer_options INTERFACE
                 $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:$<TARGET_OBJECTS:sanitizer_options_object>>)
  link_libraries($<BUILD_INTERFACE:sanitizer_options>)
endif()
