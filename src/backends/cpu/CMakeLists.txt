# A kernel is compiled for each instruction set of the target that differs in what it needs (see
# Needs in isa.h). Nothing else gets the flags.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
foreach(kind "all;/kernels/" "dot;/kernels/dot/" "byte_matrix;/kernels/dot/.*matrix")
  list(POP_FRONT kind name)
  set(${name}_kernels ${sources})
  list(FILTER ${name}_kernels INCLUDE REGEX "/cpu/[a-z]+${kind}")
endforeach()
list(REMOVE_ITEM sources ${all_kernels})
# These only choose and plan, so they are built for size.
file(GLOB compact *.cpp)
foreach(name attention/attention attention/rotary
        conv/amx_layers conv/bands conv/channel_scales conv/convolution conv/flipped_convolution
        conv/inner_product_layers conv/matrix_step conv/short_sum_layers conv/skipping_layers conv/sme_layers
        layout/transpose matmul/late_panels matmul/matrix_cost matmul/packed_matrix
        norm/byte_softmax norm/float_softmax norm/normalization norm/softmax
        pointwise/cast pointwise/comparison pointwise/elementwise pointwise/logic
        pointwise/quantized_pair reduce/pooling)
  list(APPEND compact ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp)
endforeach()
if(TWITE_IS_CUT)
  # In a run, these leave each element to a kernel.
  file(GLOB callers conv/*depthwise.cpp conv/folding.cpp layout/views.cpp matmul/*.cpp
       pointwise/*.cpp reduce/adjacent_axes.cpp)
  list(FILTER callers EXCLUDE REGEX "(batch_matmul|wide_table)\\.cpp$")
  list(APPEND compact ${callers})
endif()
list(REMOVE_ITEM sources ${compact})
target_sources(twite_compact PRIVATE ${compact})
target_sources(twite PRIVATE ${sources})

function(twite_add_isa name header kernels)
  add_library(twite_kernels_${name} OBJECT ${${kernels}})
  target_link_libraries(twite_kernels_${name} PRIVATE twite_internal)
  target_compile_definitions(twite_kernels_${name} PRIVATE
                             TWITE_ISA=k${name} TWITE_ISA_HEADER="backends/cpu/simd/${header}")
  # Tiles stay in registers only when optimized, and unoptimized kernels are no use even to debug.
  target_compile_options(twite_kernels_${name} PRIVATE -O2 -fno-exceptions -fno-math-errno
                         -fno-trapping-math ${ARGN})
  target_precompile_headers(twite_kernels_${name} PRIVATE simd/vectors.h)
  if(name IN_LIST unused_isas)
    target_compile_options(twite_kernels_${name} PRIVATE -O0 -fno-sanitize=all)
  elseif(TWITE_SANITIZERS MATCHES "address")
    # Checks of pointers that AddressSanitizer makes anyway would take minutes to compile.
    target_compile_options(twite_kernels_${name} PRIVATE -O1 -fno-sanitize-address-use-after-scope
                           -fno-sanitize=alignment,pointer-overflow)
  endif()
  if(TWITE_COUNT_KERNELS AND NOT name IN_LIST unused_isas)
    target_compile_options(twite_kernels_${name} PRIVATE --coverage
                           "-fprofile-filter-files=/kernels/|_tiles\\.h")
    target_link_options(twite PUBLIC --coverage)
  endif()
  target_sources(twite PRIVATE $<TARGET_OBJECTS:twite_kernels_${name}>)
  set_property(TARGET twite APPEND PROPERTY KERNEL_OBJECTS $<TARGET_OBJECTS:twite_kernels_${name}>)
endfunction()

# These are long chains of operations, and on x86 GCC would leave one after another, where they fill
# the processor's queues with what must wait.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(pointwise/kernels/strips.cpp PROPERTIES COMPILE_OPTIONS
                              "-fschedule-insns;-fsched-pressure")
endif()

# The compiler is asked, and not CMake, so that this agrees with isa.h in any kind of cross-build.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" TWITE_TARGET_IS_X86_64)
check_cxx_symbol_exists(__aarch64__ "" TWITE_TARGET_IS_ARM64)

# A build that counts its kernels runs where it is made, so it spends little on those that cannot.
set(unused_isas)
if(TWITE_COUNT_KERNELS)
  file(READ /proc/cpuinfo features)
  foreach(need "Avx2;avx2" "AvxVnni;avx_vnni" "Avx512;avx512bw" "NeonDot;asimddp" "NeonI8mm;i8mm")
    list(POP_FRONT need name)
    if(NOT features MATCHES " ${need}[ \n]")
      list(APPEND unused_isas ${name})
    endif()
  endforeach()
endif()

if(TWITE_TARGET_IS_ARM64)
  twite_add_isa(Neon neon.h all_kernels)
  twite_add_isa(NeonDot neon.h dot_kernels -march=armv8.2-a+dotprod -DTWITE_NEON_DOT)
  twite_add_isa(NeonI8mm neon.h byte_matrix_kernels
                -march=armv8.2-a+dotprod+i8mm -DTWITE_NEON_DOT -DTWITE_NEON_I8MM)
  # GCC would move all of a step's loads to its start, and spill sums to make room. This has it
  # schedule only once registers are given out.
  list(FILTER all_kernels INCLUDE REGEX "(matrix|byte_depthwise)\\.cpp$")
  set_source_files_properties(${all_kernels} PROPERTIES COMPILE_OPTIONS
                              "$<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns;-frename-registers>")
else()
  twite_add_isa(Portable portable.h all_kernels)
endif()
if(TWITE_TARGET_IS_X86_64)
  twite_add_isa(Avx2 avx2.h all_kernels -mavx2 -mfma -mf16c)
  twite_add_isa(AvxVnni avx2.h dot_kernels -mavx2 -mfma -mf16c -DTWITE_AVX_VNNI)
  # VNNI's one instruction is written out, so that only the kernels in dot/ need it.
  # GCC 12 warns about the deliberately undefined vectors inside its own intrinsics.
  twite_add_isa(Avx512 avx512.h all_kernels -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl
                $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized>)
endif()
