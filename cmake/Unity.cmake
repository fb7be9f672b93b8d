# Most of the time that a small source takes to compile goes in its headers and their templates. CI
# builds the engine several times, so it compiles groups of sources as one. File-local names must be
# unique in their group.
set(TWITE_UNITY_TARGETS "" CACHE STRING "Targets to compile a group of sources at a time")

# Each group's name, and the folders in it. Any other folder is a group by itself.
set(unity_groups
    "cpu_layers;src/backends/cpu/(conv|matmul|sequence)"
    "cpu;src/backends/cpu"
    "gpu;src/backends/gpu"
    "ops;src/ops"
    "graph;src/(base|graph|passes)"
    "runtime;src/(runtime|engine)"
    "text;llm/text"
    "llm;llm"
    "commands;cli/(commands|explain|inputs|language|outputs|selection|serve|support)"
    "tests;tests/cpp(/support)?$")

function(twite_unity_group folder result)
  set(rest ${unity_groups})
  while(rest)
    list(POP_FRONT rest name folders)
    if(folder MATCHES "^${folders}")
      set(${result} ${name} PARENT_SCOPE)
      return()
    endif()
  endwhile()
  string(MAKE_C_IDENTIFIER ${folder} name)
  set(${result} ${name} PARENT_SCOPE)
endfunction()

foreach(target IN LISTS TWITE_UNITY_TARGETS)
  if(NOT TARGET ${target})
    continue()
  endif()
  get_target_property(sources ${target} SOURCES)
  get_target_property(base ${target} SOURCE_DIR)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${base})
    cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${source} is_generated)
    if(is_generated)
      continue()
    endif()
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    twite_unity_group(${folder} group)
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header, and would stop often to collect its garbage.
  target_compile_options(${target} PRIVATE
                         "$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage;--param=ggc-min-heapsize=800000>")
endforeach()
