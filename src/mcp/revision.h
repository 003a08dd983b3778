/* The revisions of the protocol. Legacy ones begin with a handshake; modern ones have none. */
#pragma once

#include <yyjson.h>

enum revision {
    NO_REVISION,
    REVISION_2024_11_05,
    REVISION_2025_03_26,
    REVISION_2025_06_18,
    REVISION_2025_11_25,
    REVISION_2026_07_28,
    NEWEST_LEGACY_REVISION = REVISION_2025_11_25,
    NEWEST_REVISION = REVISION_2026_07_28,
};

/* NO_REVISION if `name` is NULL or unknown. */
enum revision revision_named(const char *name);
const char *revision_name(enum revision revision);
/* Every name, the newest first. */
yyjson_mut_val *revision_list(yyjson_mut_doc *document);

static inline bool revision_is_modern(enum revision revision) {
    return revision > NEWEST_LEGACY_REVISION;
}

static inline bool revision_is_legacy(enum revision revision) {
    return revision != NO_REVISION && !revision_is_modern(revision);
}
