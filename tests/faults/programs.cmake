# The programs behind the tests of faults.
add_executable(inject EXCLUDE_FROM_ALL tests/faults/inject.c)
add_executable(fault_probe EXCLUDE_FROM_ALL tests/guests/fault_probe.c)
add_dependencies(test-programs inject fault_probe)

# Copies of three programs, in which `inject` can fail any allocation, an arena's too.
if(HUTCH_SANITIZE)
  add_custom_target(failing-programs)
  foreach(name hutch hutch-init hutch-gate)
    add_executable(failing-${name} EXCLUDE_FROM_ALL $<TARGET_PROPERTY:${name},SOURCES>
                   src/base/arena.c tests/faults/failing_allocator.c)
    foreach(property LINK_LIBRARIES COMPILE_DEFINITIONS)
      set_property(TARGET failing-${name} PROPERTY ${property} $<TARGET_PROPERTY:${name},${property}>)
    endforeach()
    target_compile_definitions(failing-${name} PRIVATE ARENA_BLOCK_SIZE=0)
    target_link_options(failing-${name} PRIVATE
                        -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=strdup)
    set_target_properties(failing-${name} PROPERTIES OUTPUT_NAME ${name}
                          RUNTIME_OUTPUT_DIRECTORY "${HUTCH_OUTPUT}/failing")
    add_dependencies(failing-programs failing-${name})
  endforeach()
endif()
