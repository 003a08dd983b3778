# The Makefile configures this three ways:
#   HUTCH_HOST      libhutch, the Wasm workers and the test programs, with the system's compiler
#   HUTCH_PROGRAMS  hutch and hutch-init; with zig and musl, which start in half glibc's time
#   both, with HUTCH_SANITIZE, for the tests
# A cross-build is the same with a toolchain file from deps/cross, after a native build.
# HUTCH_MACOS goes with both of the first two; see docs/macos.md.
cmake_minimum_required(VERSION 3.25)
project(hutch C)

option(HUTCH_HOST "Build the library, the worker and the test programs" OFF)
option(HUTCH_PROGRAMS "Build hutch and hutch-init" OFF)
option(HUTCH_SANITIZE "Build with ASan and UBSan" OFF)
option(HUTCH_RACES "Build with ThreadSanitizer" OFF)
option(HUTCH_MACOS "Build the sources of macOS" ${APPLE})
set(HUTCH_OPTIMIZE -O2 -g CACHE STRING "Less, for a build that only checks")
set(HUTCH_OUTPUT "${CMAKE_BINARY_DIR}" CACHE PATH "Where bin, lib and generated go")

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${HUTCH_OUTPUT}/tools")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${HUTCH_OUTPUT}/lib")
set(deps "${PROJECT_SOURCE_DIR}/build/deps")
set(filters "${HUTCH_OUTPUT}/generated/filters.h")

add_compile_definitions(_GNU_SOURCE)
add_compile_options(${HUTCH_OPTIMIZE} -ffunction-sections -fdata-sections -fstack-protector-strong -fsigned-char
                    "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")
if(APPLE)
  add_link_options(-Wl,-dead_strip)
else()
  add_link_options(-Wl,--gc-sections -Wl,-z,relro,-z,now)
endif()
include(deps/libraries.cmake)

add_compile_options(-Wall -Wextra -Werror -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes
                    -Wno-missing-field-initializers)
include_directories(include src "${HUTCH_OUTPUT}/generated")
if(HUTCH_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
elseif(HUTCH_RACES)
  # Its wrapper of clone takes a child that shares the caller's memory for a fork.
  add_compile_options(-O1 -fsanitize=thread -Dclone=__clone)
  add_link_options(-fsanitize=thread)
endif()

function(sources_in variable)
  list(TRANSFORM ARGN APPEND "/*.c")
  file(GLOB found CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

function(add_program name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${HUTCH_OUTPUT}/bin")
  if(HUTCH_SANITIZE)
    target_sources(${name} PRIVATE tests/sanitizer_options.c)
  endif()
endfunction()

# What all three programs share.
sources_in(shared src/base src/git)
sources_in(core src/policy src/audit src/survey src/jail src/cache src/sandbox src/lang src/skills
           src/tools src/live src/layer src/stage src/batch src/doctor)
list(FILTER core EXCLUDE REGEX "/(request|own_programs)\\.c$")
if(HUTCH_MACOS)
  include(src/macos/sources.cmake)
endif()
add_library(shared STATIC ${shared} src/jail/request.c)
add_library(core OBJECT ${core})
target_link_libraries(core PUBLIC shared yyjson sodium uriparser xdiff)
include(skills/skills.cmake OPTIONAL)
include(guests/lang/shims.cmake)

# Compiled Wasm is valid only for the engine and the settings that made it.
set(engine_id "")
foreach(file deps/engine/Cargo.lock deps/engine/Cargo.toml src/wasm/engine.c)
  file(SHA256 "${PROJECT_SOURCE_DIR}/${file}" digest)
  string(MD5 engine_id "${engine_id}${digest}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
set_source_files_properties(src/cache/cache.c PROPERTIES COMPILE_DEFINITIONS
                            HUTCH_ENGINE_ID="${engine_id}")

if(HUTCH_HOST)
  add_library(libhutch SHARED src/sandbox/own_programs.c)
  set_target_properties(libhutch PROPERTIES OUTPUT_NAME hutch SOVERSION 0)
  target_compile_definitions(libhutch PRIVATE HUTCH_SHARED_LIBRARY)
  target_link_libraries(libhutch PRIVATE core)
  if(NOT CMAKE_CROSSCOMPILING) # zig does not know the option.
    target_link_options(libhutch PRIVATE -Wl,--exclude-libs,ALL)
  endif()

  include(src/wasm/programs.cmake)
endif()

if(HUTCH_HOST AND NOT HUTCH_MACOS)
  if(CMAKE_CROSSCOMPILING)
    set(make_filters "${PROJECT_SOURCE_DIR}/build/tools/make_filters")
  else()
    set(make_filters make_filters)
    sources_in(filter_sources src/jail/make_filters)
    add_executable(make_filters ${filter_sources})
    target_link_libraries(make_filters seccomp)
    include(tests/programs.cmake)
    include(bindings/python/package.cmake)
  endif()
  file(MAKE_DIRECTORY "${HUTCH_OUTPUT}/generated")
  add_custom_command(OUTPUT "${filters}" COMMAND ${make_filters} ${CMAKE_SYSTEM_PROCESSOR} > "${filters}"
                     DEPENDS ${make_filters})
  add_custom_target(filters ALL DEPENDS "${filters}")

  include(src/http/program.cmake OPTIONAL)
  include(src/gate/program.cmake)
endif()

if(HUTCH_PROGRAMS)
  sources_in(cli src/cli src/mcp)
  add_program(hutch ${cli} src/sandbox/own_programs.c)
  target_link_libraries(hutch core)
endif()

if(HUTCH_MACOS)
  include(src/macos/programs.cmake)
elseif(HUTCH_PROGRAMS)
  sources_in(init src/jail/init src/jail/init/deputy)
  add_program(hutch-init ${init} src/jail/plan.c src/jail/landlock.c src/policy/view.c "${filters}")
  target_sources(hutch-init PRIVATE src/policy/address.c src/policy/target.c src/policy/host_rule.c)
  target_link_libraries(hutch-init shared resolv)
endif()

if(HUTCH_SANITIZE AND HUTCH_HOST AND HUTCH_PROGRAMS)
  include(tests/fuzz/targets.cmake)
endif()
