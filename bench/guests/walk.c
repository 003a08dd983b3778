/* Reads every file under a folder, by its full path, and prints how many files and bytes it saw. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char path[4096];
static unsigned long files, bytes;

static void read_file(void) {
    static char content[64 << 10];
    int fd = open(path, O_RDONLY);
    for (ssize_t got; (got = read(fd, content, sizeof content)) > 0;)
        bytes += (unsigned long)got;
    files += close(fd) == 0;
}

static void walk(size_t length) {
    DIR *dir = opendir(path);
    if (!dir)
        return;
    path[length++] = '/';
    for (struct dirent *entry; (entry = readdir(dir));) {
        size_t size = strlen(entry->d_name);
        if (entry->d_name[0] == '.' || length + size + 1 >= sizeof path)
            continue;
        memcpy(path + length, entry->d_name, size + 1);
        if (entry->d_type == DT_DIR)
            walk(length + size);
        else
            read_file();
    }
    closedir(dir);
}

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    walk((size_t)snprintf(path, sizeof path / 2, "%.1000s", argv[1]));
    printf("%lu files, %lu bytes\n", files, bytes);
    return files == 0;
}
