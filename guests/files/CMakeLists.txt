# The file tools: read, write, edit, glob and grep.

set(pcre2_dir "${deps}/pcre2/src")
configure_file("${pcre2_dir}/config.h.generic" pcre2/config.h COPYONLY)
configure_file("${pcre2_dir}/pcre2.h.generic" pcre2/pcre2.h COPYONLY)
configure_file("${pcre2_dir}/pcre2_chartables.c.dist" pcre2/pcre2_chartables.c COPYONLY)
set(pcre2_files auto_possess chkdint compile compile_class context error extuni find_bracket match
                match_data newline ord2utf pattern_info script_run string_utils study tables ucd
                valid_utf xclass)
list(TRANSFORM pcre2_files REPLACE ".+" "${pcre2_dir}/pcre2_\\0.c")
add_library(pcre2 OBJECT ${pcre2_files} "${CMAKE_CURRENT_BINARY_DIR}/pcre2/pcre2_chartables.c")
target_include_directories(pcre2 SYSTEM PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/pcre2"
                           PRIVATE "${pcre2_dir}")
target_compile_definitions(pcre2 PUBLIC PCRE2_CODE_UNIT_WIDTH=8 PCRE2_STATIC
                           PRIVATE HAVE_CONFIG_H HAVE_MEMMOVE SUPPORT_PCRE2_8 SUPPORT_UNICODE)

include_directories("${root}/src")
add_library(file_tools OBJECT call.c encoding.c excerpt.c location.c scan.c source.c
            "${root}/src/base/arena.c" "${root}/src/base/buffer.c" "${root}/src/base/path.c")
add_library(file_walk OBJECT ignore.c listing.c page.c selection.c walk.c wildcard.c)
target_link_libraries(file_tools PRIVATE yyjson)
target_compile_options(file_tools PRIVATE ${warnings})
target_compile_options(file_walk PRIVATE ${warnings})

# Not the default 16 MiB, so that the stack, data and heap share one page table.
add_link_options(-Wl,-z,stack-size=1048576)
link_libraries(file_tools yyjson)
add_tool(read read.c image.c)
add_tool(write write.c style.c)
add_tool(edit edit.c diff.c mismatch.c style.c)
add_tool(glob glob.c)
add_tool(grep grep.c file_types.c literals.c matcher.c prefilter.c search.c)
target_link_libraries(glob PRIVATE file_walk)
target_link_libraries(grep PRIVATE file_walk pcre2)
