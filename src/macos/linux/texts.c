/* What GNU adds to the C library. */

enum { MAX_FORMAT_SIZE = 2048 };

/* It knows one %m in a format. No system's error text holds a percent sign. */
int linux_vsnprintf(char *into, size_t size, const char *format, va_list arguments) {
    int saved = errno;
    char filled[MAX_FORMAT_SIZE];
    const char *at = format;
    while ((at = strchr(at, '%')) && at[1] && at[1] != 'm')
        at += 2;
    if (at && at[1]) {
        snprintf(filled, sizeof filled, "%.*s%s%s", (int)(at - format), format, strerror(saved),
                 at + 2);
        format = filled;
    }
    int length = (vsnprintf)(into, size, format, arguments);
    errno = saved;
    return length;
}

char *linux_strchrnul(const char *text, int wanted) {
    return (char *)text + strcspn(text, (char[]){(char)wanted, '\0'});
}

void *linux_memrchr(const void *data, int wanted, size_t size) {
    for (const char *at = (const char *)data + size; at-- > (const char *)data;)
        if (*at == (char)wanted)
            return (void *)at;
    return NULL;
}

void *linux_mempcpy(void *into, const void *from, size_t size) {
    return (char *)memcpy(into, from, size) + size;
}

int linux_strverscmp(const char *a, const char *b) {
    for (;; a++, b++) {
        size_t a_digits = strspn(a, "0123456789"), b_digits = strspn(b, "0123456789");
        if (a_digits && b_digits && a_digits != b_digits)
            return a_digits < b_digits ? -1 : 1;
        if (*a != *b || !*a)
            return (unsigned char)*a - (unsigned char)*b;
    }
}

void *linux_reallocarray(void *items, size_t count, size_t item_size) {
    size_t size;
    errno = ENOMEM;
    return __builtin_mul_overflow(count, item_size, &size) ? NULL : realloc(items, size ? size : 1);
}

ssize_t linux_getrandom(void *into, size_t size) {
    arc4random_buf(into, size);
    return (ssize_t)size;
}
