# hutch-http, which `hutch mcp --http` becomes. It alone links an HTTP library.
sources_in(http src/http src/mcp)
list(FILTER http EXCLUDE REGEX "/mcp/(stdio_transport|lines)\\.c$")
add_program(hutch-http ${http} src/cli/options.c src/sandbox/own_programs.c)
target_link_libraries(hutch-http core microhttpd)
