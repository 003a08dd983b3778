#include "wasm/compile.h"

#include "base/file.h"
#include "base/scope.h"
#include "base/text.h"
#include "wasm/component/glue.h"
#include "wasm/failure.h"

/* After the magic number come two bytes of version, and two that say which layer this is. */
static bool is_component(const wasm_byte_vec_t *binary) {
    return binary->size >= 8 && memcmp(binary->data + 6, "\1\0", 2) == 0;
}

static wasmtime_error_t *compile_core(wasm_engine_t *engine, const wasm_byte_vec_t *binary,
                                      wasm_byte_vec_t *code) {
    wasmtime_module_t *module = NULL;
    wasmtime_error_t *error =
        wasmtime_module_new(engine, (const uint8_t *)binary->data, binary->size, &module);
    if (!error) {
        error = wasmtime_module_serialize(module, code);
        wasmtime_module_delete(module);
    }
    return error;
}

void compile_module(wasm_engine_t *engine, int input, int output, struct call_report *report) {
    SCOPED(buffer_free) struct buffer source = {.limit = SIZE_MAX / 2};
    if (!file_read_all(input, &source)) {
        fail_with_text(report, FAILED_INTERNAL, "the compiler cannot read the module");
        return;
    }
    SCOPED(wasm_byte_vec_delete) wasm_byte_vec_t translated = {0};
    wasm_byte_vec_t binary = {source.length, source.data};
    if (source.length < 4 || memcmp(source.data, "\0asm", 4) != 0) {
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

    SCOPED(wasm_byte_vec_delete) wasm_byte_vec_t code = {0};
    wasmtime_error_t *error = is_component(&binary) ? component_compile(engine, &binary, &code)
                                                    : compile_core(engine, &binary, &code);
    if (error && is_component(&binary))
        fail_with_error(report, FAILED_MODULE, "it is not a valid Wasm component", error,
                        "build it again for WASI 0.2");
    else if (error)
        fail_with_error(report, FAILED_MODULE, "it is not a valid Wasm module", error,
                        "build it again for wasm32-wasip1");
    else if (!file_write_all(output, code.data, code.size))
        fail_with_text(report, FAILED_INTERNAL, "the compiler cannot hand over its code");
}
