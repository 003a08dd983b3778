# A toolchain file: WASI preview 1 programs, by zig cc.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER "${CMAKE_CURRENT_LIST_DIR}/zig-cc")
set(CMAKE_C_FLAGS_INIT "-target wasm32-wasi -mcpu=generic+simd128+bulk_memory -O2")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-s")
