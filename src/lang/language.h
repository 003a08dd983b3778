/* The languages that snippets are written in. Does no I/O. */
#pragma once

#include "base/arena.h"

enum { MAX_COMMAND_WORDS = 12 };

/* A command line with blanks, at most one in a word:
 *   {0}, {1}            the programs of `toolchains`
 *   {shims}             the folder of the sandbox that holds the folders of guests/lang
 *   {source}, {output}  the snippet's file, and the program that is compiled from it
 *   {here}              the current directory
 *   {options}           `defaults` and the snippet's compile_args; {preload}, the policy's list */
typedef const char *const command_form[MAX_COMMAND_WORDS];

/* Those of its commands that are empty, it does not have. */
struct language {
    const char *name, *alias, *extension;
    const char *toolchains[2];
    const char *shims[2];
    command_form compile, run;
    /* Each is left out if one of compile_args starts with its key. */
    struct {
        const char *key, *option;
    } defaults[1];
    /* These four are residents: they stay in the sandbox, and get one errand for each call. */
    command_form transpiler, fork_server, cell_server, keeper;
    /* What goes before and after tests that are appended to the code, so that the program writes
     * \036 and {mark} to stderr if they run to their end. Without `after`, it takes no tests. */
    struct {
        const char *before, *after, *compile_arg;
    } tests;
    bool takes_streams;    /* Its residents can receive descriptors. */
    bool wants_bare_lines; /* It would take a byte-order mark or a CR for part of a word. */
};

struct blanks {
    const char *programs[2], *shims, *source, *output, *here;
    const char *mark;
    const char *const *compile_args;
    text_list preload;
};

/* Returns NULL past the last. */
const struct language *language_at(size_t index);
size_t language_index(const struct language *language);
/* Returns NULL if there is none of that name. */
const struct language *language_named(const char *name);
static inline bool language_is_compiled(const struct language *language) {
    return language->compile[0] || language->transpiler[0];
}

const char *language_fill_in(const char *word, const struct blanks *blanks, struct arena *arena);
text_list language_command(const struct language *language, command_form form,
                           const struct blanks *blanks, struct arena *arena);
