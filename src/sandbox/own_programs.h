/* Finds hutch-init and the others: beside the hutch program, or in ../bin from libhutch. */
#pragma once

#include <limits.h>

#include "hutch.h"

/* Built-in tools and skills are in ../share/hutch from there. */
hutch_status own_programs_find(char dir[PATH_MAX], hutch_error *err);
