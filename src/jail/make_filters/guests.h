/* The filters of native guests, which allow what they do not name. A variant has FILTER_ bits. */
#pragma once

#include <seccomp.h>

scmp_filter_ctx native_filter(unsigned variant);
scmp_filter_ctx cell_filter(unsigned variant);
