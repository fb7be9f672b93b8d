# Compiler settings that every target of the project shares.

include(${CMAKE_CURRENT_LIST_DIR}/Platforms.cmake)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Kernels say for themselves what to unroll, so -O3 would only add size and build time.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

add_compile_options(
  -Wall -Wextra -Wno-missing-field-initializers -Wno-psabi
  $<$<BOOL:${TWITE_WARNINGS_AS_ERRORS}>:-Werror>
  # GCC 12 reports these, wrongly, inside inlined standard containers and strings.
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>"
  # Integer models must give the same bytes everywhere, so only an explicit FMA may fuse.
  -ffp-contract=off
  -ffunction-sections -fdata-sections)

if(APPLE)
  add_link_options(LINKER:-dead_strip)
else()
  add_link_options(LINKER:--gc-sections)
endif()

# Debian 12's mold aborts on some cut builds that GCC optimizes as a whole.
if(TWITE_PREFER_MOLD AND NOT TWITE_MODELS AND NOT TWITE_SELECTION)
  include(CheckLinkerFlag)
  check_linker_flag(CXX -fuse-ld=mold TWITE_HAS_MOLD)
  if(TWITE_HAS_MOLD)
    add_link_options(-fuse-ld=mold)
  endif()
endif()

if(TWITE_SANITIZERS)
  # The vptr check needs RTTI, which the library is built without.
  add_compile_options(-fsanitize=${TWITE_SANITIZERS} -fno-sanitize=vptr -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TWITE_SANITIZERS})
  if(TWITE_SANITIZERS MATCHES "address")
    # AddressSanitizer finds these too, and they are slow to compile.
    add_compile_options(-fno-sanitize=null,object-size)
  endif()
endif()

# Parsing the standard library is most of the time that a small source takes to compile.
function(twite_precompile_headers target)
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <bit> <cmath> <cstring> <limits>
                            <memory> <optional> <span> <string> <string_view> <vector> ${ARGN})
endfunction()
