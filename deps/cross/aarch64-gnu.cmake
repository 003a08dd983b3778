# A toolchain file: arm64 Linux with Debian 12's glibc and libraries, by zig cc.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER "${CMAKE_CURRENT_LIST_DIR}/../zig-cc")
set(cross_prefix aarch64-)
set(libraries "${CMAKE_CURRENT_LIST_DIR}/../../build/deps/aarch64-libraries/usr")
set(CMAKE_C_FLAGS_INIT "-target aarch64-linux-gnu.2.36 -O2")
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES "${libraries}/include" "${libraries}/include/aarch64-linux-gnu")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-L${libraries}/lib/aarch64-linux-gnu")
