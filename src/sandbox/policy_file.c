/* Loads a policy from a file, and remembers the file so that it is guarded. */
#include <fcntl.h>
#include <limits.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "policy/policy.h"
#include "policy/policy_json.h"

hutch_status hutch_policy_load_file(hutch_policy *policy, const char *path, hutch_error *err) {
    SCOPED(drop_fd) int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    SCOPED(buffer_free) struct buffer text = {.limit = POLICY_MAX_SIZE};
    char current[PATH_MAX];
    if (fd < 0 || !file_read_all(fd, &text) || !getcwd(current, sizeof current)) {
        if (errno == EFBIG)
            return error_set(err, HUTCH_LIMIT, "%s: a policy may be at most 1 MiB", path);
        return error_set(err, HUTCH_INVALID, "cannot read the policy '%s': %m; name a JSON file",
                         path);
    }
    TRY(policy_load_json(policy, path, text.data, text.length, err));
    LIST_ADD(&policy->arena, &policy->files, path_join(&policy->arena, current, path));
    return policy->arena.failed ? error_no_memory(err) : HUTCH_OK;
}
