# The two Wasm workers. They are built only when asked for, since they need the engine.
set(engine "${deps}/${cross_prefix}engine")
sources_in(worker src/wasm)
list(FILTER worker EXCLUDE REGEX "/instance\\.c$")
add_library(worker OBJECT EXCLUDE_FROM_ALL ${worker})
target_include_directories(worker SYSTEM PUBLIC "${engine}/include")
target_link_libraries(worker PUBLIC shared "${engine}/libhutch_engine.a" m)

sources_in(wasi src/wasm/wasi)
add_program(hutch-wasm EXCLUDE_FROM_ALL src/wasm/instance.c ${wasi})
target_link_libraries(hutch-wasm worker)

if(HUTCH_MACOS)
  add_custom_target(workers DEPENDS hutch-wasm)
  return()
endif()

sources_in(component src/wasm/component)
add_program(hutch-component EXCLUDE_FROM_ALL ${component})
target_link_libraries(hutch-component worker)

if(CMAKE_CROSSCOMPILING)
  # zig has no static glibc, and no libgcc.
  target_link_libraries(worker PUBLIC unwind)
elseif(NOT HUTCH_SANITIZE)
  # Glibc cannot look names up in a static program. The first has only dead code that would, and the
  # wrap keeps the linker from warning of it.
  target_link_options(hutch-wasm PRIVATE -static-pie -Wl,--strip-debug,--wrap=getaddrinfo)
  target_link_options(hutch-component PRIVATE -static-libgcc -Wl,--strip-debug)
endif()
add_custom_target(workers DEPENDS hutch-wasm hutch-component)
