# The fuzz targets: with libFuzzer under `make fuzz`, and with replay.c for the tests.
add_custom_target(fuzz-targets)
add_dependencies(test-programs fuzz-targets)

add_library(fuzz OBJECT EXCLUDE_FROM_ALL tests/fuzz/fuzz.c src/sandbox/own_programs.c)
add_library(fuzz_arena OBJECT EXCLUDE_FROM_ALL src/base/arena.c)
target_compile_options(fuzz_arena PRIVATE -include "${CMAKE_CURRENT_LIST_DIR}/replaceable_arena.h")
target_link_libraries(fuzz PUBLIC core)
if(CMAKE_C_FLAGS MATCHES fuzzer-no-link)
  target_link_options(fuzz PUBLIC -fsanitize=fuzzer)
  # Counters would keep the parts of it that need what is not built.
  target_compile_options(sodium PRIVATE -fno-sanitize=fuzzer-no-link)
else()
  target_sources(fuzz PRIVATE tests/fuzz/replay.c)
endif()

function(add_fuzz_target name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL tests/fuzz/${name}.c)
  target_link_libraries(fuzz_${name} fuzz fuzz_arena core ${ARGN})
  add_dependencies(fuzz-targets fuzz_${name})
endfunction()

add_fuzz_target(policy)
add_fuzz_target(git)
add_fuzz_target(stage)

add_library(idle_sandbox OBJECT EXCLUDE_FROM_ALL tests/fuzz/idle_sandbox.c)
target_link_libraries(idle_sandbox PUBLIC core)
target_link_options(idle_sandbox PUBLIC
                    -Wl,--wrap=hutch_sandbox_open,--wrap=hutch_sandbox_close,--wrap=hutch_sandbox_run)
add_fuzz_target(skills idle_sandbox)

# The rest take objects from the programs, so that nothing is compiled twice.
function(borrow target program mode pattern)
  target_sources(${target} PRIVATE "$<FILTER:$<TARGET_OBJECTS:${program}>,${mode},${pattern}>")
endfunction()

add_fuzz_target(mcp idle_sandbox)
borrow(fuzz_mcp hutch INCLUDE /mcp/)
borrow(fuzz_mcp hutch-http INCLUDE "/(headers|loopback|secrets)\\.c")

add_fuzz_target(jail idle_sandbox resolv)
borrow(fuzz_jail hutch-init EXCLUDE "/(main|setup_.*|calls|plan|landlock|sanitizer_options)\\.c|/policy/")

add_fuzz_target(gate llhttp ssl crypto resolv)
borrow(fuzz_gate hutch-gate EXCLUDE "/(main|own_programs|sanitizer_options)\\.c")
borrow(fuzz_gate hutch-init INCLUDE "/names\\.c")

add_fuzz_target(wasi -Wl,--wrap=ppoll)
target_include_directories(fuzz_wasi SYSTEM PRIVATE "${engine}/include")
borrow(fuzz_wasi hutch-wasm EXCLUDE "/(instance|imports|sanitizer_options)\\.c")
borrow(fuzz_wasi worker INCLUDE "/web\\.c")
