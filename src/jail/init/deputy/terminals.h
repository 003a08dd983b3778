/* Tells the sandbox's terminals from the user's others, which lie in the same /dev/pts. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Takes either end of a terminal, and ignores any other file. */
void terminals_adopt(int fd);
bool terminals_have(const struct stat *info);
