# A toolchain file: static musl programs, by zig cc.
set(CMAKE_C_COMPILER "${CMAKE_CURRENT_LIST_DIR}/zig-cc")
cmake_host_system_information(RESULT processor QUERY OS_PLATFORM)
set(CMAKE_C_FLAGS_INIT "-target ${processor}-linux-musl -O2")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static -pie")
