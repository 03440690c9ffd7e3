# Every kernel set against the reference back end, and that against finite differences.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(conformance ${sources})
target_link_libraries(conformance PRIVATE layer_backend)

# The suite uses more threads than a small machine has, so they must not spin.
foreach(set ref scalar avx2 avx2vnni avx512 avx512vnni neon neondot)
  if(set MATCHES "vnni|dot")
    add_test(NAME kernels_${set} COMMAND conformance ${set} integers)
  else()
    add_test(NAME kernels_${set} COMMAND conformance ${set})
  endif()
  set_tests_properties(kernels_${set} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77 ENVIRONMENT OMP_WAIT_POLICY=passive)
endforeach()
