/* Prints a file's first line. */
#include <stdio.h>

int main(int argc, char **argv) {
    char line[256];
    FILE *file = fopen(argv[argc - 1], "r");
    if (!file)
        return 1;
    int failed = !fgets(line, sizeof line, file) || fputs(line, stdout) < 0;
    fclose(file);
    return failed;
}
