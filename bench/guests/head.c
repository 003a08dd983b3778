/* Prints a file's first line. */
#include <stdio.h>

int main(int argc, char **argv) {
    char line[256];
    FILE *file = fopen(argv[argc - 1], "r");
    return !file || !fgets(line, sizeof line, file) || fputs(line, stdout) < 0;
}
