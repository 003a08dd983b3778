# hutch-init for macOS.
sources_in(init src/macos/init)
add_program(hutch-init ${init} src/macos/profile.c src/jail/init/own_folders.c src/jail/init/own_root.c
            src/jail/init/shortage.c src/jail/plan.c src/policy/view.c)
target_link_libraries(hutch-init shared)
if(NOT APPLE)
  add_executable(compare_openat2 tests/macos/compare_openat2.c)
  target_link_libraries(compare_openat2 shared)
  target_sources(hutch-init PRIVATE tests/macos/refusals.c)
  foreach(call openat chmod link rename connect kill fork)
    target_link_options(hutch-init PRIVATE -Wl,--wrap=${call})
  endforeach()
endif()
