# hutch-gate. It loads libcurl itself, when it first needs it.
set(llhttp_dir "${deps}/nghttp2/third-party/llhttp")
add_library(llhttp STATIC "${llhttp_dir}/src/api.c" "${llhttp_dir}/src/http.c" "${llhttp_dir}/src/llhttp.c")
target_include_directories(llhttp SYSTEM PUBLIC "${llhttp_dir}/include")
target_compile_options(llhttp PRIVATE -w)

sources_in(gate src/gate)
add_program(hutch-gate ${gate} src/sandbox/own_programs.c "${filters}")
target_compile_definitions(hutch-gate PRIVATE CURL_DISABLE_TYPECHECK)
target_link_libraries(hutch-gate core llhttp ssl crypto)
