# The shims that run snippets inside the sandbox, with the two npm packages that they use.

set(shims "${HUTCH_OUTPUT}/share/hutch/lang")
file(GLOB shim_files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_LIST_DIR}"
     "${CMAKE_CURRENT_LIST_DIR}/*/*.py" "${CMAKE_CURRENT_LIST_DIR}/*/*.js")
foreach(file ${shim_files})
  configure_file("${CMAKE_CURRENT_LIST_DIR}/${file}" "${shims}/${file}" COPYONLY)
endforeach()

set(packages "${deps}/shims/node_modules")
configure_file("${packages}/acorn/dist/acorn.js" "${shims}/node/acorn.js" COPYONLY)
configure_file("${packages}/@swc/wasm-typescript/wasm.js" "${shims}/typescript/swc.js" COPYONLY)
