# The C libraries that deps/setup unpacks.

add_library(yyjson STATIC "${deps}/yyjson/src/yyjson.c")
target_include_directories(yyjson SYSTEM PUBLIC "${deps}/yyjson/src")
target_compile_definitions(yyjson PUBLIC yyjson_api=)

# Only the portable BLAKE2b and Poly1305.
set(sodium_dir "${deps}/libsodium/src/libsodium")
set(sodium_files
    crypto_generichash/blake2b/ref/blake2b-compress-ref.c
    crypto_generichash/blake2b/ref/blake2b-ref.c
    crypto_generichash/blake2b/ref/generichash_blake2b.c
    crypto_onetimeauth/poly1305/donna/poly1305_donna.c
    crypto_onetimeauth/poly1305/onetimeauth_poly1305.c
    crypto_verify/sodium/verify.c
    sodium/codecs.c
    sodium/core.c
    sodium/utils.c)
list(TRANSFORM sodium_files PREPEND "${sodium_dir}/")
add_library(sodium STATIC ${sodium_files})
target_include_directories(sodium SYSTEM PUBLIC "${sodium_dir}/include")
target_include_directories(sodium PRIVATE "${sodium_dir}/include/sodium")
target_compile_definitions(sodium PUBLIC SODIUM_STATIC
                           PRIVATE CONFIGURED NATIVE_LITTLE_ENDIAN HAVE_TI_MODE
                                   $<$<PLATFORM_ID:Linux>:HAVE_EXPLICIT_BZERO>)
target_compile_options(sodium PRIVATE -w -fno-strict-aliasing)

set(uriparser_files Common Escape Ip4 Ip4Base Memory Normalize NormalizeBase Parse ParseBase)
list(TRANSFORM uriparser_files REPLACE ".+" "${deps}/uriparser/src/Uri\\0.c")
configure_file("${deps}/uriparser/src/UriConfig.h.in" uriparser/UriConfig.h)
add_library(uriparser STATIC ${uriparser_files})
target_include_directories(uriparser SYSTEM PUBLIC "${deps}/uriparser/include"
                           PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/uriparser")
target_compile_definitions(uriparser PUBLIC URI_STATIC_BUILD URI_NO_UNICODE)
# It recurses once for each character (CVE-2025-67899), unless its tail calls become loops.
target_compile_options(uriparser PRIVATE -O2)

# Of libgit2, only the line differ that it shares with git.
set(xdiff_files xdiffi xemit xhistogram xpatience xprepare xutils)
list(TRANSFORM xdiff_files REPLACE ".+" "${deps}/libgit2/deps/xdiff/\\0.c")
add_library(xdiff STATIC ${xdiff_files})
target_include_directories(xdiff SYSTEM PUBLIC "${deps}/libgit2/deps/xdiff")
target_include_directories(xdiff PUBLIC deps/xdiff) # Ahead of glibc's own regexp.h.
target_compile_options(xdiff PRIVATE -w)
