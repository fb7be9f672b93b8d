# The tests that need a driver, in a process for each driver.
function(twite_add_driver_test name filter)
  add_test(NAME ${name} COMMAND twite_tests --gtest_brief=1 --gtest_filter=${filter})
  # Drivers leak, and have been unloaded by the time that LeakSanitizer could name them.
  set(environment LSAN_OPTIONS=detect_leaks=0 ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS gpu ENVIRONMENT "${environment}")
endfunction()

if(NOT CMAKE_SYSTEM_NAME MATCHES "^(Linux|Android)$")
  list(FILTER sources EXCLUDE REGEX "/gpu/(sharing_[a-z_]*|driver_test|self_check_test)\\.cpp$")
endif()
if(TWITE_GLES)
  # Each shader runs once or twice, which does not repay llvmpipe for optimizing its machine code.
  twite_add_driver_test(gpu_gles "Gpu/*/gles" MESA_GLES_VERSION_OVERRIDE=3.1 GALLIVM_PERF=nopt)
endif()
if(NOT TWITE_OPENCL)
  return()
endif()
# PoCL is slow to compile, and these try variants of the text that gles runs.
set(variants Gpu/GpuKernels.*/opencl:Gpu/GpuProducts.*/opencl:Gpu/GpuAttention.*/opencl)
twite_add_driver_test(gpu_opencl "Gpu/*/opencl-${variants}")
twite_add_driver_test(gpu_opencl_variants "${variants}")
set_property(TEST gpu_opencl_variants APPEND PROPERTY LABELS slow)

find_library(TWITE_OCLGRIND oclgrind-rt-icd PATH_SUFFIXES oclgrind)
if(TWITE_OCLGRIND AND NOT CMAKE_CROSSCOMPILING)
  set(too_slow *.SumsLonger*:*.EveryTiling*)
  set(suites Differential Kernels Products Attention Placement)
  list(TRANSFORM suites REPLACE ".+" "Gpu/Gpu\\0.*/opencl")
  list(JOIN suites : suites)
  # It lacks some of the instructions that its own optimizer makes.
  twite_add_driver_test(gpu_oclgrind "${suites}-${too_slow}"
                        OCL_ICD_VENDORS=${TWITE_OCLGRIND} OCLGRIND_DATA_RACES=1
                        OCLGRIND_BUILD_OPTIONS=-cl-opt-disable)
  # It only prints what it finds, and each finding names its kernel.
  set_tests_properties(gpu_oclgrind PROPERTIES FAIL_REGULAR_EXPRESSION "Kernel: +run;OCLGRIND FATAL")
  set_property(TEST gpu_oclgrind APPEND PROPERTY LABELS slow)
  # The longest test starts first.
  set_tests_properties(gpu_oclgrind PROPERTIES COST 100)
endif()
