# The web-fetch tool.

set(gumbo_dir "${deps}/gumbo-parser/src")
# html.c includes the missing parser.c, and stands between the tokenizer and its attribute lists.
set(gumbo_files attribute char_ref error string_buffer string_piece tag tokenizer utf8 util vector)
list(TRANSFORM gumbo_files REPLACE ".+" "${gumbo_dir}/\\0.c")
add_library(gumbo OBJECT ${gumbo_files})
target_include_directories(gumbo SYSTEM PUBLIC "${gumbo_dir}")
target_compile_options(gumbo PRIVATE -w)
set_source_files_properties("${gumbo_dir}/tokenizer.c" PROPERTIES
                            COMPILE_DEFINITIONS gumbo_vector_add=html_add_attribute)

set(uri_dir "${deps}/uriparser")
set(uri_files Common Escape Ip4 Ip4Base Memory Parse ParseBase Recompose Resolve)
list(TRANSFORM uri_files REPLACE ".+" "${uri_dir}/src/Uri\\0.c")
configure_file("${uri_dir}/src/UriConfig.h.in" uriparser/UriConfig.h)
add_library(uriparser OBJECT ${uri_files})
target_include_directories(uriparser SYSTEM PUBLIC "${uri_dir}/include"
                           PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/uriparser")
target_compile_definitions(uriparser PUBLIC URI_STATIC_BUILD URI_NO_UNICODE)

add_tool(web-fetch web_fetch.c budget.c charset.c convert.c download.c html.c link.c node.c table.c
         writer.c)
target_include_directories(web-fetch PRIVATE "${root}/src" ..)
target_link_libraries(web-fetch PRIVATE file_tools yyjson gumbo uriparser)
target_link_options(web-fetch PRIVATE -Wl,-z,stack-size=1048576)
