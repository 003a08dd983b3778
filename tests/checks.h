/* cmocka, with the headers that it needs first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define EACH_ROW(row, rows)                                                                        \
    for (__auto_type row = &(rows)[0]; row < (rows) + sizeof(rows) / sizeof *(rows); row++)
#define TEST(name) static void name(__attribute__((unused)) void **state)
