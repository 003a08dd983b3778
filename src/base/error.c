#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

void error_format(hutch_error *err, hutch_status kind, const char *format, ...) {
    if (!err)
        return;
    int saved = errno;
    char raw[sizeof err->message]; /* An argument may be the old message. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    err->kind = kind;
    text_escape(err->message, sizeof err->message, raw);
    errno = saved;
}

bool error_is_shortage(int cause) {
    return cause == ENOMEM || cause == ENOBUFS || cause == EMFILE || cause == ENFILE ||
           cause == ETOOMANYREFS || cause == ENOSPC || cause == EDQUOT;
}
