/* hutch doctor */
#include <stdio.h>

#include "base/error.h"
#include "cli/commands.h"

#define INDENT "%-23s"

struct report {
    yyjson_mut_doc *json; /* NULL for text. */
    bool has_enforcer;
};

static void print_finding(const hutch_finding *finding) {
    printf("%-14s %-7s ", finding->name,
           finding->is_chosen ? "in use"
           : finding->works   ? "works"
                              : "fails");
    print_safely(finding->detail);
    printf("\n");
    for (const char *const *gap = finding->unenforced; *gap; gap++)
        printf(INDENT "Not enforced: %s\n", "", hutch_unenforced_meaning(*gap));
    const hutch_setting *setting;
    for (size_t i = 0; finding->is_chosen && (setting = hutch_setting_at(i)); i++) {
        const char *reason = hutch_enforcer_refusal(finding->name, setting->key);
        if (reason)
            printf(INDENT "Refuses --%s (%s).\n", "", setting->flag, reason);
    }
    if (*finding->remedy)
        printf(INDENT "Remedy: %s.\n", "", finding->remedy);
}

static void add_finding(yyjson_mut_doc *json, const hutch_finding *finding) {
    yyjson_mut_val *root = yyjson_mut_doc_get_root(json);
    yyjson_mut_val *object = yyjson_mut_arr_add_obj(
        json, yyjson_mut_obj_get(root, finding->is_enforcer ? "enforcers" : "features"));
    yyjson_mut_obj_add_strcpy(json, object, "name", finding->name);
    yyjson_mut_obj_add_bool(json, object, "works", finding->works);
    yyjson_mut_obj_add_strcpy(json, object, "detail", finding->detail);
    yyjson_mut_obj_add_strcpy(json, object, "remedy", finding->remedy);
    if (!finding->is_enforcer)
        return;
    yyjson_mut_val *gaps = yyjson_mut_obj_add_arr(json, object, "unenforced");
    for (const char *const *gap = finding->unenforced; *gap; gap++)
        yyjson_mut_arr_add_str(json, gaps, *gap);
    yyjson_mut_val *refusals = yyjson_mut_obj_add_obj(json, object, "refuses");
    const hutch_setting *setting;
    for (size_t i = 0; (setting = hutch_setting_at(i)); i++) {
        const char *reason = hutch_enforcer_refusal(finding->name, setting->key);
        if (reason)
            yyjson_mut_obj_add_str(json, refusals, setting->key, reason);
    }
    if (finding->is_chosen)
        yyjson_mut_obj_put(root, yyjson_mut_str(json, "auto"),
                           yyjson_mut_strcpy(json, finding->name));
}

static void take_finding(void *context, const hutch_finding *finding) {
    struct report *report = context;
    report->has_enforcer |= finding->is_chosen;
    if (report->json)
        add_finding(report->json, finding);
    else
        print_finding(finding);
}

static yyjson_mut_doc *new_json(void) {
    yyjson_mut_doc *json = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *root = yyjson_mut_obj(json);
    yyjson_mut_doc_set_root(json, root);
    yyjson_mut_obj_add_null(json, root, "auto");
    yyjson_mut_obj_add_arr(json, root, "enforcers");
    yyjson_mut_obj_add_arr(json, root, "features");
    return json;
}

static int doctor(const struct options *options) {
    bool json = options->own[0] != NULL;
    hutch_error error;
    if (options->words[json]) {
        error_format(&error, HUTCH_INVALID, "'doctor' takes only --json");
        return print_error(&error, json);
    }
    struct report report = {json ? new_json() : NULL};
    if (hutch_diagnose(take_finding, &report, &error) != HUTCH_OK) {
        yyjson_mut_doc_free(report.json);
        return print_error(&error, json);
    }
    int code = json ? print_json(report.json) : 0;
    return code ? code : !report.has_enforcer;
}

const struct command doctor_command = {
    "doctor",
    "[--json]",
    "Tries what this machine can enforce, and says how to get the rest.",
    {{"json"}},
    doctor};
