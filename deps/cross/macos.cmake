# A toolchain file: arm64 macOS, by zig cc, which brings the headers and the list of libSystem.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER "${CMAKE_CURRENT_LIST_DIR}/../zig-cc")
set(CMAKE_C_FLAGS_INIT "-target aarch64-macos.13.0")
set(CMAKE_INSTALL_NAME_TOOL false)
set(cross_prefix macos-)
set(CMAKE_INSTALL_NAME_DIR @rpath)
set(CMAKE_BUILD_WITH_INSTALL_NAME_DIR ON)
# Here it is named only once; dyld refuses a program that lists a library twice.
set(CMAKE_C_STANDARD_LIBRARIES_INIT "${CMAKE_CURRENT_LIST_DIR}/libiconv.tbd")
