/* Finds the program that a call names, and tells native code from Wasm. */
#pragma once

#include <sys/stat.h>

#include "sandbox/result.h"

struct program {
    const char *path; /* Of native code, as the guest sees it. */
    int module;       /* A Wasm file, or -1. The caller closes it. */
    struct stat info;
};

/* `guest_path` is the PATH that the guest would get. If this returns false, `result` says why. */
bool program_find(const hutch_sandbox *sandbox, const hutch_call *call, const char *guest_path,
                  struct program *program, struct result *result);
bool program_has_wasm_name(const char *name);
/* For a module that Hutch itself names, by its path on the host. */
bool program_open_module(const char *path, struct program *program, struct result *result);
