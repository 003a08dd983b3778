/* Hides the host's unix sockets, for kernels whose Landlock cannot refuse a connection to them. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/look.h"
#include "base/scope.h"
#include "base/text.h"
#include "survey/parts.h"

#define SOCKET_TABLE "/proc/net/unix"

void guard_sockets(struct view *view) {
    SCOPED(drop_fd) int table = open(SOCKET_TABLE, O_RDONLY | O_CLOEXEC);
    SCOPED(buffer_free) struct buffer text = {.limit = 64 << 20};
    if (table < 0 || !file_read_all(table, &text)) {
        look_failed(&view->arena, SOCKET_TABLE);
        return;
    }
    /* A server's path stands once for each of its connections. */
    text_list seen = {0};
    for (const char *at = text.data; (at = strstr(at, " /"));) {
        const char *path = arena_slice(&view->arena, at + 1, strcspn(at + 1, "\n"));
        at += strcspn(at, "\n");
        if (list_has(&seen, path))
            continue;
        LIST_ADD(&view->arena, &seen, path);
        struct stat info;
        if (look_stat(&view->arena, path, &info) && S_ISSOCK(info.st_mode))
            guard_add(view, "/", (struct guard){path, "a socket of the host", GUARD_HIDE});
    }
}
