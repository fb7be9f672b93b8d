# A cross-build cannot use the host's GoogleTest libraries, but can build the host's copy of its source.
find_package(GTest CONFIG QUIET)
if(NOT TARGET GTest::gtest_main)
  find_path(TWITE_GOOGLETEST_SOURCE googletest/src/gtest-all.cc PATHS /usr/src/googletest
            NO_CMAKE_FIND_ROOT_PATH)
  if(TWITE_GOOGLETEST_SOURCE)
    set(FETCHCONTENT_SOURCE_DIR_GOOGLETEST ${TWITE_GOOGLETEST_SOURCE})
  endif()
  set(BUILD_GMOCK OFF CACHE BOOL "")
  set(INSTALL_GTEST OFF CACHE BOOL "")
  FetchContent_Declare(googletest GIT_REPOSITORY https://github.com/google/googletest.git
                       GIT_TAG release-1.12.1)
  FetchContent_MakeAvailable(googletest)
  target_compile_options(gtest PRIVATE -O0)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
# An emulator has no GPU drivers.
if(TARGET twite_gpu AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  include(gpu/drivers.cmake)
else()
  list(FILTER sources EXCLUDE REGEX "/gpu/[^/]*$")
endif()
add_executable(twite_tests ${sources})
target_link_libraries(twite_tests PRIVATE $<TARGET_NAME_IF_EXISTS:twite_gpu>)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  target_link_options(twite_tests PRIVATE LINKER:--wrap=calloc,--wrap=mmap,--wrap=_Znwm)
else()
  set_source_files_properties(allocation_test.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
target_include_directories(twite_tests PRIVATE .)
target_link_libraries(twite_tests PRIVATE twite twite_internal GTest::gtest_main)
target_compile_options(twite_tests PRIVATE $<$<CONFIG:Release>:-O1>)
twite_precompile_headers(twite_tests <gtest/gtest.h> <random>)

# A process for each of some hundreds of tests would be slow under an emulator, so they are sharded.
set(shards 4)
set(apart Gpu/*)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  # These take a third of the time there.
  set(large LargeLayers.*:*.BandsChangeNothing/*:HiddenSlots.Still*:FloatSums.*:Partitioning.*)
  add_test(NAME engine_large COMMAND twite_tests --gtest_brief=1 --gtest_filter=${large})
  set_tests_properties(engine_large PROPERTIES LABELS slow)
  string(APPEND apart :${large})
endif()
if(CMAKE_CROSSCOMPILING_EMULATOR MATCHES "aarch64")
  # QEMU 7.2, which Debian 12 has, gives wrong sums for SME's products of bytes.
  list(GET CMAKE_CROSSCOMPILING_EMULATOR 0 qemu)
  execute_process(COMMAND ${qemu} --version OUTPUT_VARIABLE version)
  set(sme Sme.*)
  if(version MATCHES "version [0-9]\\.")
    set(sme Sme.*Float*)
  endif()
  add_test(NAME engine_sme COMMAND twite_tests --gtest_brief=1 --gtest_filter=${sme})
  set_tests_properties(engine_sme PROPERTIES ENVIRONMENT "QEMU_CPU=max,sme-default-vector-length=64"
                       FAIL_REGULAR_EXPRESSION Skipped)
endif()
foreach(shard RANGE 1 ${shards})
  math(EXPR index "${shard} - 1")
  add_test(NAME engine_${shard}_of_${shards} COMMAND twite_tests --gtest_brief=1 --gtest_filter=-${apart})
  set_tests_properties(engine_${shard}_of_${shards} PROPERTIES
                       ENVIRONMENT "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${index}"
                       FIXTURES_REQUIRED no_counts FIXTURES_SETUP counts)
endforeach()

set(kernel_objects "$<TARGET_GENEX_EVAL:twite,$<TARGET_PROPERTY:twite,KERNEL_OBJECTS>>")
set(kernel_objects "$<FILTER:${kernel_objects},EXCLUDE,cmake_pch>")
if(TWITE_COUNT_KERNELS)
  add_test(NAME forget_kernel_counts COMMAND find ${PROJECT_BINARY_DIR} -name *.gcda -delete)
  add_test(NAME kernels_are_reached COMMAND_EXPAND_LISTS
           COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/kernels_are_reached.py "${kernel_objects}")
  set_tests_properties(forget_kernel_counts PROPERTIES FIXTURES_SETUP no_counts)
  set_tests_properties(kernels_are_reached PROPERTIES FIXTURES_REQUIRED counts)
endif()

add_test(NAME kernels_share_no_code
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${kernel_objects}"
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/kernels_share_no_code.cmake)
