/* eventfd and semaphores: a FIFO, which one descriptor can both read and write, with a byte for
 * each count. It holds some thousands. */

int linux_eventfd(uint64_t count) {
    char folder[] = "/tmp/hutch-XXXXXX", path[sizeof folder + sizeof "/counter"];
    if (!mkdtemp(folder))
        return -1;
    snprintf(path, sizeof path, "%s/counter", folder);
    int fd = mkfifo(path, 0600) < 0 ? -1 : open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    unlink(path);
    rmdir(folder);
    linux_count_up(fd, count);
    return fd;
}

void linux_count_up(int counter, uint64_t count) {
    while (count-- && write(counter, "", 1) > 0)
        continue;
}

int linux_count_down(int counter, bool waits) {
    while (read(counter, &(char){0}, 1) <= 0)
        if (!waits || errno != EAGAIN || poll(&(struct pollfd){counter, POLLIN, 0}, 1, -1) < 0)
            return -1;
    return 0;
}
