# The Python package, laid out in python/hutch. It is built only when asked for.
set(package "${HUTCH_OUTPUT}/python/hutch")
execute_process(COMMAND python3 -c "import sysconfig; print(sysconfig.get_path('include'), end='')"
                OUTPUT_VARIABLE python_headers COMMAND_ERROR_IS_FATAL ANY)

# A wheel puts libhutch in libexec, beside bin. That is beside the package after `pip --target`, as
# it is here, and otherwise above lib/python3.N/site-packages.
set(library_dirs "$ORIGIN/../libexec" "$ORIGIN/../../../../libexec")

sources_in(native bindings/python/native)
add_library(python MODULE EXCLUDE_FROM_ALL ${native})
target_include_directories(python SYSTEM PRIVATE "${python_headers}")
target_link_libraries(python libhutch)
set_target_properties(python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY "${package}"
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${library_dirs}")

file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/hutch/*py*")
list(FILTER modules EXCLUDE REGEX "__pycache__")
foreach(file ${modules})
  configure_file("${file}" "${package}/" COPYONLY)
endforeach()
file(CREATE_LINK ../lib "${package}/../libexec" SYMBOLIC)
