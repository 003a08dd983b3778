# The programs behind the benchmarks, the examples and the tests.

add_executable(measure bench/measure.c)
target_link_libraries(measure libhutch)
