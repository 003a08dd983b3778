# A toolchain file: static programs for arm64 Linux, by zig cc.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER "${CMAKE_CURRENT_LIST_DIR}/../zig-cc")
set(CMAKE_C_FLAGS_INIT "-target aarch64-linux-musl -O2")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static -pie")
