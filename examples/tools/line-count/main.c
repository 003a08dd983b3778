/* A tool in C. It reads its parameters with yyjson; docs/tools.md says how to build it. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <yyjson.h>

static int reply(const char *content, bool is_error) {
    yyjson_mut_doc *doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *root = yyjson_mut_obj(doc);
    yyjson_mut_obj_add_str(doc, root, "content", content);
    yyjson_mut_obj_add_bool(doc, root, "is_error", is_error);
    return !yyjson_mut_val_write_fp(stdout, root, 0, NULL, NULL);
}

int main(void) {
    /* Hutch has checked the parameters against the manifest's schema. */
    static char input[1 << 16];
    size_t size = fread(input, 1, sizeof input, stdin);
    yyjson_val *parameters = yyjson_doc_get_root(yyjson_read(input, size, 0));
    const char *path = yyjson_get_str(yyjson_obj_get(parameters, "file_path"));
    FILE *file = fopen(path ? path : "", "r");
    if (!file)
        return reply(strerror(errno), true);
    long lines = 0;
    for (int byte; (byte = fgetc(file)) != EOF;)
        lines += byte == '\n';
    fclose(file);
    char text[32];
    snprintf(text, sizeof text, "%ld lines", lines);
    return reply(text, false);
}
