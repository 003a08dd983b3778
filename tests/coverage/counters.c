/* Linked into each program of the coverage build. A jailed process can write no profile, and most
 * are killed, so all count in one shared file. A later start of the program writes its profile. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNTERS_FILE "/dev/shm/hutch-coverage"

/* Init passes the file on to its workers, which cannot open it. */
enum { PASSED_FD = 900, ROOM_FOR_A_PROGRAM = 256 << 10 };

/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern char __start___llvm_prf_cnts[], __stop___llvm_prf_cnts[];
extern intptr_t __llvm_profile_counter_bias;
int __llvm_profile_runtime; /* Keeps the usual one from starting. */
void __llvm_profile_set_filename(const char *name);
int __llvm_profile_write_file(void);
long __real_syscall(long number, ...);
long __wrap_syscall(long number, ...);

static int is_init;

/* No two programs have as many counters, so that number tells where a program's are. */
__attribute__((constructor)) static void share_counters(void) {
    size_t size = (uintptr_t)__stop___llvm_prf_cnts - (uintptr_t)__start___llvm_prf_cnts;
    int file = open(COUNTERS_FILE, O_RDWR | O_CLOEXEC);
    char *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file < 0 ? PASSED_FD : file,
                        (off_t)(size / sizeof(uint64_t) * ROOM_FOR_A_PROGRAM));
    if (shared == MAP_FAILED)
        return;
    const char *profile = getenv("HUTCH_PROFILE");
    if (profile) {
        memcpy(__start___llvm_prf_cnts, shared, size);
        __llvm_profile_set_filename(profile);
        _exit(__llvm_profile_write_file());
    }
    __llvm_profile_counter_bias = (intptr_t)shared - (intptr_t)__start___llvm_prf_cnts;
    is_init = strcmp(program_invocation_short_name, "hutch-init") == 0 &&
              dup3(file, PASSED_FD, O_CLOEXEC) == PASSED_FD;
    close(file < 0 ? PASSED_FD : file);
}

long __wrap_syscall(long number, ...) {
    long with[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < 6; i++)
        with[i] = va_arg(arguments, long);
    va_end(arguments);
    if (is_init && number == SYS_execveat)
        fcntl(PASSED_FD, F_SETFD, 0);
    if (is_init && number == SYS_close_range && (unsigned)with[0] < PASSED_FD &&
        (unsigned)with[1] > PASSED_FD) {
        __real_syscall(number, with[0], PASSED_FD - 1, with[2]);
        with[0] = PASSED_FD + 1;
    }
    return __real_syscall(number, with[0], with[1], with[2], with[3], with[4], with[5]);
}
/* NOLINTEND(bugprone-reserved-identifier) */
