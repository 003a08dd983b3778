/* Hands a component's wasi:http request to the gate. */
#pragma once

#include "wasm/component/glue.h"

int http_send(const struct component_request *request, struct component_response *response);
