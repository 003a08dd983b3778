/* Linked into each program of the sanitized build, since init and workers get no environment. */

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__attribute__((visibility("default"))) const char *__asan_default_options(void);

/* The leak check needs ptrace, which a jail refuses; the C API's tests turn it back on. Wasmtime
 * needs the fault signals, and a quarantine would count against the memory limit. */
const char *__asan_default_options(void) {
    return "detect_leaks=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:quarantine_size_mb=1:"
           "disable_coredump=0:abort_on_error=1";
}
/* NOLINTEND(bugprone-reserved-identifier) */
