# Turns the lists of sources into those of macOS. On Linux, tests/macos stands in for the kernel.

# Included first, linux/calls.h declares what Hutch uses of these.
set(headers "${CMAKE_BINARY_DIR}/linux-headers")
foreach(name elf link linux/magic linux/openat2 sys/epoll sys/eventfd sys/prctl sys/sendfile
             sys/statfs sys/syscall sys/timerfd sys/xattr)
  file(CONFIGURE OUTPUT "${headers}/${name}.h" CONTENT "")
endforeach()
if(APPLE)
  include_directories("${headers}")
endif()
add_compile_definitions(HUTCH_MACOS _DARWIN_UNLIMITED_SELECT)
add_compile_options("SHELL:-include macos/linux/calls.h")

sources_in(linux_calls src/macos/linux)
list(FILTER shared EXCLUDE REGEX "/overlay_dir\\.c$")
list(APPEND shared ${linux_calls})
if(APPLE)
  list(APPEND shared src/macos/kernel.c)
else()
  list(FILTER shared EXCLUDE REGEX "/events\\.c$")
  list(APPEND shared tests/macos/kernel.c)
endif()

list(FILTER core EXCLUDE REGEX
     "/src/(live/|layer/|stage/|survey/system\\.c|jail/(bubblewrap|delegation|jail|landlock|launch)\\.c)")
list(APPEND core src/macos/absent.c src/macos/jail.c src/macos/profile.c src/macos/system.c)
