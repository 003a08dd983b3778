/* What the fuzz targets share. Each defines fuzz_one, and runs only within run.py's confinement. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

/* The current directory, and empty at the start. */
#define SCRATCH "/hutch-fuzz"

#define REQUIRE(holds) ((holds) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #holds))

void fuzz_one(struct reader *input, struct arena *arena);
_Noreturn void fuzz_fail(const char *file, int line, const char *property);

/* These give zeroes and empty texts once the input is used up. */
uint8_t next_byte(struct reader *input);
/* An input's parts are divided by "|~|". The copy has no byte to spare, so ASan sees an overrun. */
struct reader next_part(struct reader *input, struct arena *arena);
/* A part, up to its first NUL. */
const char *next_text(struct reader *input, struct arena *arena);

/* A file in memory that holds `bytes`. */
int file_of(struct reader bytes);
void write_file(const char *path, struct reader bytes);
struct reader bytes_of(const struct buffer *buffer);
bool same_bytes(struct reader a, struct reader b);
/* The number of open descriptors among the lowest few hundred. */
unsigned count_descriptors(void);

/* Whether the call succeeded. If not, it must have left a message that is safe to print. */
bool succeeded(hutch_status status, const hutch_error *err);
/* Strictly so, which includes valid UTF-8. */
bool is_json(const char *text, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
