# Each kernel set is a file of float loops and one of integer loops, compiled for its own instructions. On other
# processors the files are empty.
include(CheckCCompilerFlag)

function(compile_kernels_with name)
  set_source_files_properties(src/kernels/${name}.c PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  compile_kernels_with(set_avx2 -mavx2 -mfma)
  compile_kernels_with(integers_avx2 -mavx2 -mfma)
  if(VIT22_SIMDE)
    foreach(name set_avx512 integers_avx512 integers_avx512_vnni integers_avx2_vnni)
      compile_kernels_with(${name} -mavx2 -mfma -Wno-psabi)
    endforeach()
    target_compile_definitions(objects_kernels PRIVATE VIT22_SIMDE VIT22_AVX_VNNI)
  else()
    compile_kernels_with(set_avx512 -mavx512f -mfma)
    compile_kernels_with(integers_avx512 -mavx512f -mavx512bw -mfma)
    compile_kernels_with(integers_avx512_vnni -mavx512f -mavx512bw -mavx512vnni -mfma)
    check_c_compiler_flag(-mavxvnni COMPILER_HAS_AVX_VNNI) # from gcc 11 and clang 12
    if(COMPILER_HAS_AVX_VNNI)
      compile_kernels_with(integers_avx2_vnni -mavx2 -mfma -mavxvnni)
      target_compile_definitions(objects_kernels PRIVATE VIT22_AVX_VNNI)
    endif()
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64")
  # gcc's early scheduling loads every row's terms at once, and so pushes sums out of the registers.
  set(keep_order $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
  compile_kernels_with(integers_neon ${keep_order})
  compile_kernels_with(integers_neon_dot ${keep_order} -march=armv8.2-a+dotprod)
endif()
