#include "mcp/revision.h"

#include "base/text.h"

static const char *const names[] = {
    [REVISION_2024_11_05] = "2024-11-05", [REVISION_2025_03_26] = "2025-03-26",
    [REVISION_2025_06_18] = "2025-06-18", [REVISION_2025_11_25] = "2025-11-25",
    [REVISION_2026_07_28] = "2026-07-28",
};

enum revision revision_named(const char *name) {
    for (enum revision revision = NEWEST_REVISION; name && revision != NO_REVISION; revision--)
        if (text_equal(name, names[revision]))
            return revision;
    return NO_REVISION;
}

const char *revision_name(enum revision revision) {
    return names[revision];
}

yyjson_mut_val *revision_list(yyjson_mut_doc *document) {
    yyjson_mut_val *list = yyjson_mut_arr(document);
    for (enum revision revision = NEWEST_REVISION; revision != NO_REVISION; revision--)
        yyjson_mut_arr_add_str(document, list, names[revision]);
    return list;
}
