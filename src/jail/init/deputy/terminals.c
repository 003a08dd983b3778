#include "jail/init/deputy/terminals.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "base/scope.h"
#include "jail/init/init.h"

enum { MAX_TERMINALS = 256 };

/* Open with O_PATH. A number is given out again once its terminal has closed, but the old node then
 * has no name. */
static int nodes[MAX_TERMINALS];
static size_t count;

static bool is_open(int node, struct stat *info) {
    return fstat(node, info) == 0 && info->st_nlink;
}

void terminals_adopt(int fd) {
    struct stat info;
    for (size_t i = count; i--;) {
        if (!is_open(nodes[i], &info)) {
            close(nodes[i]);
            nodes[i] = nodes[--count];
        }
    }
    if (count == MAX_TERMINALS || !isatty(fd))
        return;
    int node = ioctl(fd, TIOCGPTPEER, O_PATH | O_CLOEXEC);
    node = node < 0 ? openat(init.proc, own_fd_link(fd).text, O_PATH | O_CLOEXEC) : node;
    if (node >= 0)
        nodes[count++] = node;
}

bool terminals_have(const struct stat *info) {
    struct stat known;
    for (size_t i = 0; S_ISCHR(info->st_mode) && i < count; i++)
        if (is_open(nodes[i], &known) && file_is_same(&known, info))
            return true;
    return false;
}
