/* Writes the number of a file's lines to report.txt. */
#include <stdio.h>

int main(int argc, char **argv) {
    FILE *text = fopen(argv[argc - 1], "r");
    if (!text) {
        perror(argv[argc - 1]);
        return 1;
    }
    long lines = 0;
    for (int byte; (byte = fgetc(text)) != EOF;)
        lines += byte == '\n';
    fclose(text);
    FILE *report = fopen("report.txt", "w");
    if (!report) {
        perror("report.txt");
        return 1;
    }
    fprintf(report, "%ld lines\n", lines);
    printf("counted %ld lines into report.txt\n", lines);
    return fclose(report) != 0;
}
