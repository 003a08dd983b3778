/* A tool in C that uses the network; docs/tools.md says how to build it. */
#include <hutch_guest.h>
#include <stdio.h>
#include <unistd.h>
#include <yyjson.h>

static void check(const char *url, FILE *report) {
    static char text[32 << 10];
    hutch_http_request request = {.method = "GET", .url = url, .timeout_ms = 5000};
    hutch_http_response response = {.text = text, .text_size = sizeof text};
    int error = hutch_http(&request, &response);
    if (error) {
        fprintf(report, "%s %s: %s\n", error == EACCES ? "unchecked" : "unreachable", url, text);
        return;
    }
    close(response.body);
    const char *header = strcasestr(text, "\nlocation: ");
    const char *location = header ? strchr(header, ' ') + 1 : NULL;
    if (response.status >= 400)
        fprintf(report, "broken %s: status %u\n", url, response.status);
    else if (response.status >= 300 && location)
        fprintf(report, "moved %s: now %.*s\n", url, (int)strcspn(location, "\n"), location);
    else
        fprintf(report, "ok %s\n", url);
}

int main(void) {
    static char input[1 << 17], content[1 << 17];
    size_t size = fread(input, 1, sizeof input, stdin);
    yyjson_val *parameters = yyjson_doc_get_root(yyjson_read(input, size, 0));
    yyjson_arr_iter urls = yyjson_arr_iter_with(yyjson_obj_get(parameters, "urls"));
    FILE *report = fmemopen(content, sizeof content - 1, "w");
    if (!report)
        return 1;
    for (const char *url; (url = yyjson_get_str(yyjson_arr_iter_next(&urls)));)
        check(url, report);
    fclose(report);

    yyjson_mut_doc *doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *reply = yyjson_mut_obj(doc);
    yyjson_mut_obj_add_str(doc, reply, "content", content);
    return !yyjson_mut_val_write_fp(stdout, reply, 0, NULL, NULL);
}
