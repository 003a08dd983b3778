/* The parts of a result's JSON that tools and jobs have too. Each returns false if memory ran out.
 */
#pragma once

#include <yyjson.h>

#include "hutch.h"

const char *result_status_name(hutch_outcome status);
/* status, exit_code and any message */
bool result_json_add_status(yyjson_mut_doc *doc, yyjson_mut_val *root, const hutch_result *result);
bool result_json_add_duration(yyjson_mut_doc *doc, yyjson_mut_val *root,
                              const hutch_result *result);
bool result_json_add_usage(yyjson_mut_doc *doc, yyjson_mut_val *root, const hutch_result *result);
/* denials and notices */
bool result_json_add_explanations(yyjson_mut_doc *doc, yyjson_mut_val *root,
                                  const hutch_result *result);
/* These two add nothing for a result that has none. */
bool result_json_add_step(yyjson_mut_doc *doc, yyjson_mut_val *root, const hutch_result *result);
bool result_json_add_images(yyjson_mut_doc *doc, yyjson_mut_val *root, const hutch_image *images,
                            size_t count);
bool result_json_add_all(yyjson_mut_doc *doc, yyjson_mut_val *root, const hutch_result *result);
/* One line, to be released with free(); or NULL. */
char *result_json_write(const yyjson_mut_val *root);
