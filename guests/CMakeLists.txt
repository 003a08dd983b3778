# The built-in tools, and the guests of the examples and tests.
# The Makefile configures this with deps/wasi.cmake.
cmake_minimum_required(VERSION 3.25)
project(hutch_guests C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXECUTABLE_SUFFIX_C .wasm)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)
set(deps "${root}/build/deps")
set(share "${root}/build/share/hutch")
set(warnings -Wall -Wextra -Werror -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes
             -Wno-missing-field-initializers)

add_compile_definitions(_GNU_SOURCE)
add_compile_options("-ffile-prefix-map=${root}/=")
include_directories(include)

add_library(yyjson OBJECT "${deps}/yyjson/src/yyjson.c")
target_include_directories(yyjson SYSTEM PUBLIC "${deps}/yyjson/src")

# add_guest(NAME FOLDER SOURCE...) builds FOLDER/NAME.wasm.
function(add_guest name folder)
  add_executable(${name} ${ARGN})
  target_compile_options(${name} PRIVATE ${warnings})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${folder}")
endfunction()

# add_tool(NAME SOURCE...) lays out a built-in tool as users lay out theirs. Its manifest is
# NAME.json, beside the calling file.
function(add_tool name)
  add_guest(${name} "${share}/tools/${name}" ${ARGN})
  configure_file(${name}.json "${share}/tools/${name}/tool.json" COPYONLY)
endfunction()

add_guest(probe "${root}/build/tools" "${root}/tests/guests/probe.c")
add_guest(fault_probe "${root}/build/tools" "${root}/tests/guests/fault_probe.c")
add_guest(count_lines "${root}/build/tools" "${root}/examples/demo/count_lines.c")
add_guest(line_count "${root}/build/tools" "${root}/examples/tools/line-count/main.c")
target_link_libraries(line_count yyjson)
add_guest(link_status "${root}/build/tools" "${root}/examples/tools/link-status/main.c")
target_link_libraries(link_status yyjson)

file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part ${parts})
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
