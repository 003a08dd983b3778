#include "wasm/compile.h"

#include "base/file.h"
#include "base/scope.h"
#include "base/text.h"
#include "wasm/failure.h"

#define REBUILD "build it again for wasm32-wasip1"

static bool starts_with(const struct buffer *source, const char *bytes, size_t size) {
    return source->length >= size && memcmp(source->data, bytes, size) == 0;
}

void compile_module(wasm_engine_t *engine, int input, int output, struct call_report *report) {
    SCOPED(buffer_free) struct buffer source = {.limit = SIZE_MAX / 2};
    if (!file_read_all(input, &source)) {
        fail_with_text(report, FAILED_INTERNAL, "the compiler cannot read the module");
        return;
    }
    if (starts_with(&source, "\0asm\x0d\0\1\0", 8)) {
        fail_with_text(report, FAILED_MODULE, "it is a component, and only modules run; " REBUILD);
        return;
    }
    SCOPED(wasm_byte_vec_delete) wasm_byte_vec_t translated = {0};
    wasm_byte_vec_t binary = {source.length, source.data};
    if (!starts_with(&source, "\0asm", 4)) {
        size_t mark = text_bom_size(source.data, source.length);
        wasmtime_error_t *error =
            wasmtime_wat2wasm(source.data + mark, source.length - mark, &translated);
        if (error) {
            fail_with_error(report, FAILED_MODULE,
                            "it is neither a Wasm binary nor valid Wasm text in UTF-8", error, "");
            return;
        }
        binary = translated;
    }

    wasmtime_module_t *module = NULL;
    SCOPED(wasm_byte_vec_delete) wasm_byte_vec_t code = {0};
    wasmtime_error_t *error =
        wasmtime_module_new(engine, (const uint8_t *)binary.data, binary.size, &module);
    if (!error) {
        error = wasmtime_module_serialize(module, &code);
        wasmtime_module_delete(module);
    }
    if (error)
        fail_with_error(report, FAILED_MODULE, "it is not a valid Wasm module", error, REBUILD);
    else if (!file_write_all(output, code.data, code.size))
        fail_with_text(report, FAILED_INTERNAL, "the compiler cannot hand over its code");
}
