/* Tells a guest's files from the host's by their time of change, which no guest can set. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* For each call that may write. */
void guest_time_begin_call(void);
void guest_time_end_call(void);
/* Whether the file last changed while such a call ran. */
bool guest_time_covers(const struct stat *info);
/* Whether it has changed since the last moment at which none ran. */
bool guest_time_is_recent(const struct stat *info);
