/* restrict SECCOMP-FILTER CAPABILITIES PROGRAM [ARG...]: runs a program as on a host that withholds
 * something. The filter is a file of BPF, or "-" to refuse writing in /proc in its place. Root
 * keeps only the capabilities in the mask. */
#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool load_filter(const char *path) {
    static struct sock_filter steps[BPF_MAXINSNS];
    ssize_t size = read(open(path, O_RDONLY | O_CLOEXEC), steps, sizeof steps);
    struct sock_fprog filter = {(unsigned short)((size_t)size / sizeof *steps), steps};
    return size > 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

/* That is how a new user namespace gets its uid map. */
static bool refuse_writing_in_proc(void) {
    __u64 rights = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REFER;
    long ruleset = syscall(SYS_landlock_create_ruleset, &rights, sizeof rights, 0);
    DIR *root = opendir("/");
    int folder = root ? dirfd(root) : -1;
    if (folder < 0)
        return false;
    for (struct dirent *entry; (entry = readdir(root));) {
        struct landlock_path_beneath_attr rule = {
            rights, openat(folder, entry->d_name, O_PATH | O_CLOEXEC)};
        if (*entry->d_name != '.' && strcmp(entry->d_name, "proc") != 0)
            syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    }
    closedir(root);
    return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}

int main(int argc, char **argv) {
    if (argc < 4)
        return 2;
    unsigned long long kept = strtoull(argv[2], NULL, 0);
    for (long capability = 0; capability < 64; capability++)
        if (!(kept >> capability & 1))
            prctl(PR_CAPBSET_DROP, capability, 0L, 0L, 0L);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
        (strcmp(argv[1], "-") ? load_filter(argv[1]) : refuse_writing_in_proc()))
        execvp(argv[3], argv + 3);
    perror("restrict");
    return 2;
}
