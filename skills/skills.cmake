# libyaml, which reads a skill's front matter, and the built-in skills.

set(yaml_files api.c parser.c reader.c scanner.c)
list(TRANSFORM yaml_files PREPEND "${deps}/libyaml/src/")
add_library(yaml STATIC ${yaml_files})
target_include_directories(yaml SYSTEM PUBLIC "${deps}/libyaml/include")
target_compile_definitions(yaml PRIVATE YAML_VERSION_MAJOR=0 YAML_VERSION_MINOR=2
                                        YAML_VERSION_PATCH=5 YAML_VERSION_STRING="0.2.5")
target_compile_options(yaml PRIVATE -w)
target_link_libraries(core PUBLIC yaml)

file(GLOB_RECURSE skill_files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_LIST_DIR}"
     "${CMAKE_CURRENT_LIST_DIR}/*")
list(FILTER skill_files INCLUDE REGEX "/")
foreach(file ${skill_files})
  configure_file("${CMAKE_CURRENT_LIST_DIR}/${file}" "${HUTCH_OUTPUT}/share/hutch/skills/${file}"
                 COPYONLY)
endforeach()
