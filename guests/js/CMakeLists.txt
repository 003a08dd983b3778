# jsexec and the Wasm shell: one QuickJS engine, frozen twice with different JavaScript loaded.
set(quickjs "${deps}/quickjs")

# quickjs.c has no hook for making its errors read like Node's, so two of its lines are changed.
file(READ "${quickjs}/quickjs.c" source)
function(change old new)
  string(FIND "${source}" "${old}" place)
  if(place EQUAL -1)
    message(FATAL_ERROR "quickjs.c no longer holds: ${old}")
  endif()
  string(REPLACE "${old}" "${new}" source "${source}")
  set(source "${source}" PARENT_SCOPE)
endfunction()
change("error_obj, JS_ATOM_stack, str," "error_obj, JS_ATOM_stack, backtrace_finish(ctx, error_obj, str),")
change("JS_ThrowInternalError(ctx, \"stack overflow\")"
       "JS_ThrowRangeError(ctx, \"Maximum call stack size exceeded\")")
# Nor can it tell whether a function has run, which decides whether jsexec starts `main`.
change("uint8_t read_only_bytecode : 1;" "uint8_t read_only_bytecode : 1, was_called : 1;")
change("sf->js_mode = b->js_mode" "b->was_called = 1; sf->js_mode = b->js_mode")
string(APPEND source "JS_BOOL JS_IsUncalled(JSValueConst function) {
    JSFunctionBytecode *b = JS_GetFunctionBytecode(function);
    return b && !b->was_called;
}\n")
set(changed "${CMAKE_CURRENT_BINARY_DIR}/quickjs.c")
file(WRITE "${changed}.new" "#include \"backtrace.h\"\n${source}")
file(COPY_FILE "${changed}.new" "${changed}" ONLY_IF_DIFFERENT)
# It includes this header, which WASI lacks, and uses nothing from it.
file(CONFIGURE OUTPUT include/setjmp.h CONTENT "")
file(STRINGS "${quickjs}/VERSION" version)

add_library(quickjs OBJECT "${changed}" "${quickjs}/cutils.c" "${quickjs}/dtoa.c"
            "${quickjs}/libregexp.c" "${quickjs}/libunicode.c")
target_include_directories(quickjs SYSTEM PUBLIC "${quickjs}")
target_include_directories(quickjs PRIVATE engine "${CMAKE_CURRENT_BINARY_DIR}/include")
target_compile_definitions(quickjs PRIVATE EMSCRIPTEN CONFIG_STACK_CHECK CONFIG_VERSION="${version}")
target_compile_options(quickjs PRIVATE -fwrapv -g0 -w)

add_guest(js-engine "${CMAKE_CURRENT_BINARY_DIR}" engine/backtrace.c engine/files.c engine/heap.c
          engine/main.c engine/network.c engine/scripts.c engine/system.c engine/text.c)
target_link_libraries(js-engine PRIVATE quickjs)
target_compile_options(js-engine PRIVATE -Wno-unused-parameter)
target_link_options(js-engine PRIVATE -Wl,-z,stack-size=1048576)

# add_snapshot(FOLDER OUTPUT) makes a WASI command of FOLDER/main.js.
function(add_snapshot folder output)
  file(GLOB sources CONFIGURE_DEPENDS image/*.mjs node/*.js web/*.js ${folder}/*.js)
  add_custom_command(
    OUTPUT "${output}"
    COMMAND node "${CMAKE_CURRENT_SOURCE_DIR}/image/main.mjs" "${deps}/javascript"
            $<TARGET_FILE:js-engine> "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/main.js" "${output}"
    DEPENDS js-engine ${sources} "${root}/deps/javascript/package-lock.json")
  add_custom_target(${folder} ALL DEPENDS "${output}")
endfunction()

add_snapshot(jsexec "${share}/tools/jsexec/jsexec.wasm")
configure_file(jsexec.json "${share}/tools/jsexec/tool.json" COPYONLY)
add_snapshot(shell "${share}/shell.wasm")
