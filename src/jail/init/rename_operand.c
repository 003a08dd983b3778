#include "jail/init/rename_operand.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/scope.h"
#include "jail/init/init.h"
#include "jail/init/tracee.h"

bool rename_operand_read(const struct seccomp_notif *call, enum rename_side side,
                         struct rename_operand *into) {
    bool has_starts = call->data.nr == SYS_renameat || call->data.nr == SYS_renameat2;
    const __u64 *arguments = &call->data.args[has_starts ? 2 * side : side];
    char *text = into->text;
    into->start = has_starts ? (int)arguments[0] : AT_FDCWD;
    if (!tracee_read_text(call, arguments[has_starts], text, sizeof into->text))
        return false;
    for (size_t length = strlen(text); length > 1 && text[length - 1] == '/';)
        text[--length] = '\0';
    char *slash = strrchr(text, '/');
    into->name = slash ? slash + 1 : text;
    into->folder = ".";
    if (slash) {
        *slash = '\0';
        into->folder = *text ? text : "/";
    }
    return true;
}

/* /proc/self would be init here, so its links are not followed. */
int rename_operand_open_folder(const struct seccomp_notif *call,
                               const struct rename_operand *operand) {
    char link[48];
    if (operand->start == AT_FDCWD)
        snprintf(link, sizeof link, "%u/cwd", call->pid);
    else
        snprintf(link, sizeof link, "%u/fd/%d", call->pid, operand->start);
    SCOPED(drop_fd) int start = openat(init.proc, link, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return file_open(start, operand->folder, O_PATH | O_DIRECTORY, RESOLVE_NO_MAGICLINKS);
}
