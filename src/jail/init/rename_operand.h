/* The paths of a guest's rename, in any of its three forms. */
#pragma once

#include <limits.h>
#include <linux/seccomp.h>
#include <stdbool.h>

/* A copy of one of the call's paths, cut in two. */
struct rename_operand {
    int start; /* The guest's descriptor. */
    const char *folder, *name;
    char text[PATH_MAX];
};

enum rename_side { RENAME_FROM, RENAME_TO };

bool rename_operand_read(const struct seccomp_notif *call, enum rename_side side,
                         struct rename_operand *into);
int rename_operand_open_folder(const struct seccomp_notif *call,
                               const struct rename_operand *operand);
