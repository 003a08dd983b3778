# The programs behind the benchmarks and the tests.

add_executable(measure bench/measure.c)
target_link_libraries(measure libhutch)
add_executable(connections bench/connections.c)

# Each file of tests/unit is a cmocka program that sees the library's insides; each of tests/api
# sees only hutch.h.
add_custom_target(test-programs)
foreach(kind unit api)
  file(GLOB files CONFIGURE_DEPENDS tests/${kind}/*.c)
  foreach(file ${files})
    cmake_path(GET file STEM name)
    add_executable(${kind}_${name} EXCLUDE_FROM_ALL "${file}")
    add_dependencies(test-programs ${kind}_${name})
    if(kind STREQUAL unit)
      target_sources(unit_${name} PRIVATE src/sandbox/own_programs.c)
      target_link_libraries(unit_${name} core cmocka)
    else()
      target_link_libraries(api_${name} libhutch cmocka)
    endif()
  endforeach()
endforeach()

add_executable(rogue_worker EXCLUDE_FROM_ALL tests/rogue_worker.c)
target_link_libraries(rogue_worker shared)
add_dependencies(test-programs rogue_worker)

target_link_options(unit_policy_edges PRIVATE -Wl,--wrap=malloc,--wrap=calloc)

add_executable(live_sandbox EXCLUDE_FROM_ALL tests/live_sandbox.c)
target_link_libraries(live_sandbox libhutch yyjson)
add_executable(kill_at EXCLUDE_FROM_ALL tests/kill_at.c)
add_dependencies(test-programs live_sandbox kill_at)

add_executable(restrict EXCLUDE_FROM_ALL tests/restrict.c)
add_dependencies(test-programs restrict)

# A component from a real toolchain. It takes the interfaces from a folder beside its world.
if(NOT HUTCH_SANITIZE AND NOT HUTCH_RACES)
  set(source "${PROJECT_SOURCE_DIR}/tests/guests/component")
  add_custom_command(
    OUTPUT "${HUTCH_OUTPUT}/tools/snippets.wasm"
    COMMAND "${CMAKE_COMMAND}" -E copy_directory "${source}" snippets
    COMMAND "${CMAKE_COMMAND}" -E copy_directory "${deps}/engine/wit" snippets/deps
    COMMAND "${deps}/test-tools/bin/componentize-py" --quiet --wit-path snippets --world snippets
            componentize snippets --python-path snippets --output "${HUTCH_OUTPUT}/tools/snippets.wasm"
    DEPENDS "${source}/snippets.py" "${source}/world.wit")
  add_custom_target(snippets DEPENDS "${HUTCH_OUTPUT}/tools/snippets.wasm")
  add_dependencies(test-programs snippets)
endif()
include(tests/faults/programs.cmake)
