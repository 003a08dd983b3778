/* Runs at build time: prints the jail's seccomp filters as C, so that no start pays for them.
 * The one argument names the processor that they are for. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/text.h"
#include "jail/make_filters/deputy.h"
#include "jail/make_filters/guests.h"
#include "jail/make_filters/own_programs.h"
#include "jail/make_filters/rules.h"
#include "jail/protocol.h"

/* Calls after removexattrat have not been reviewed, and fail as they would on an older kernel. */
enum {
    NEWEST_REVIEWED_CALL = 466,
    NR_FCHMODAT2 = 452,
    NR_SETXATTRAT = 463,
    NR_GETXATTRAT = 464,
    NR_LISTXATTRAT = 465,
    NR_REMOVEXATTRAT = 466
};

static const struct target targets[] = {
    {"x86_64", SCMP_ARCH_X86_64, 0200000, "rename"},
    {"aarch64", SCMP_ARCH_AARCH64, 040000, "renameat"},
};

static void print_instruction(struct sock_filter step) {
    printf("    {%#x, %u, %u, %#x},\n", step.code, step.jt, step.jf, step.k);
}

#define PRINT(...) print_instruction((struct sock_filter)__VA_ARGS__)

static void print_answer(uint16_t comparison, uint32_t value, uint32_t action) {
    PRINT(BPF_JUMP(BPF_JMP | BPF_K | comparison, value, 0, 1));
    PRINT(BPF_STMT(BPF_RET | BPF_K, action));
}

enum newer_calls { NEWER_AS_USUAL, NEWER_WITHOUT_SETUID, NEWER_WITHOUT_ATTRIBUTES };

/* libseccomp cannot translate a call that is newer than itself. These have the same number on every
 * processor. They complete refuse_setuid_files, trap_setgid_modes and refuse_other_attributes. */
static void print_newer_calls(enum newer_calls newer) {
    static const uint32_t attributes[] = {NR_FCHMODAT2, NR_SETXATTRAT, NR_GETXATTRAT,
                                          NR_LISTXATTRAT, NR_REMOVEXATTRAT};
    PRINT(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)));
    print_answer(BPF_JGT, NEWEST_REVIEWED_CALL, ABSENT);
    for (size_t i = 0; newer == NEWER_WITHOUT_ATTRIBUTES && i < COUNT(attributes); i++)
        print_answer(BPF_JEQ, attributes[i], ABSENT);
    if (newer == NEWER_WITHOUT_SETUID) {
        PRINT(BPF_JUMP(BPF_JMP | BPF_K | BPF_JEQ, NR_FCHMODAT2, 0, 5));
        PRINT(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])));
        print_answer(BPF_JSET, S_ISUID, REFUSE);
        print_answer(BPF_JSET, S_ISGID, ABSENT);
    }
}

static void print_filter(const char *name, scmp_filter_ctx filter, enum newer_calls newer) {
    FILE *program = tmpfile();
    require(program ? 0 : -EIO);
    require(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
    require(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2)); /* A tree, not a list. */
    require(seccomp_export_bpf(filter, fileno(program)));
    require(fseek(program, 0, SEEK_SET));

    printf("static const struct sock_filter %s[] = {\n", name);
    print_newer_calls(newer);
    for (struct sock_filter step; fread(&step, sizeof step, 1, program) == 1;)
        print_instruction(step);
    printf("};\n");
    fclose(program);
    seccomp_release(filter);
}

static void print_variants(const char *name, scmp_filter_ctx (*make)(unsigned variant),
                           unsigned count) {
    for (unsigned variant = 0; variant < count; variant++) {
        char numbered[32];
        snprintf(numbered, sizeof numbered, "%s_%u", name, variant);
        print_filter(numbered, make(variant),
                     variant & FILTER_DEPUTY ? NEWER_WITHOUT_ATTRIBUTES : NEWER_WITHOUT_SETUID);
    }
    printf("static const struct sock_fprog %ss[] = {\n", name);
    for (unsigned variant = 0; variant < count; variant++)
        printf("    {COUNT(%s_%u), (struct sock_filter *)%s_%u},\n", name, variant, name, variant);
    printf("};\n");
}

/* The target's own compiler checks what was assumed of it. */
static void print_assumptions(void) {
#define SAME(name)                                                                                 \
    {                                                                                              \
        #name, name                                                                                \
    }
    const struct {
        const char *name;
        unsigned value;
    } rows[] = {
        {"O_DIRECTORY", target->directory_flag},
        SAME(O_TMPFILE & ~O_DIRECTORY),
        SAME(O_PATH),
        SAME(F_SETFL),
        SAME(F_DUPFD_CLOEXEC),
        SAME(F_SETOWN),
        SAME(F_SETOWN_EX),
        SAME(FIONBIO),
        SAME(FIONREAD),
        SAME(TCGETS),
        SAME(TIOCSTI),
        SAME(TIOCLINUX),
        SAME(SOCK_CLOEXEC),
        SAME(SOCK_DGRAM),
        SAME(SOL_SOCKET),
        SAME(SO_LINGER),
        SAME(SO_REUSEPORT),
        SAME(ENOSYS),
    };
    printf("#ifndef __%s__\n#error These filters are for another processor.\n#endif\n",
           target->name);
    printf("#include <errno.h>\n#include <fcntl.h>\n#include <sys/ioctl.h>\n#include "
           "<sys/socket.h>\n");
    for (size_t i = 0; i < COUNT(rows); i++)
        printf("_Static_assert((%s) == %#x, \"see make_filters.c\");\n", rows[i].name,
               rows[i].value);
}

int main(int count, char **words) {
    for (size_t i = 0; i < COUNT(targets) && count == 2; i++)
        if (text_equal(words[1], targets[i].name))
            target = &targets[i];
    if (!target) {
        fputs("Hutch has seccomp filters for x86_64 and aarch64; name one of them\n", stderr);
        return 2;
    }
    print_assumptions();
    /* The machine that builds need not be able to load these filters. */
    require(seccomp_api_set(6));
    print_variants("native_filter", native_filter, FILTER_VARIANTS);
    print_variants("cell_filter", cell_filter, (FILTER_SPAWN | FILTER_ROOT) + 1);
    print_filter("worker_deputy_filter", worker_deputy_filter(false), NEWER_WITHOUT_ATTRIBUTES);
    print_filter("hiding_worker_deputy_filter", worker_deputy_filter(true),
                 NEWER_WITHOUT_ATTRIBUTES);
    print_filter("gate_filter", gate_filter(), NEWER_AS_USUAL);
    print_filter("worker_filter", worker_filter(), NEWER_AS_USUAL);
    print_filter("component_filter", component_filter(false), NEWER_AS_USUAL);
    print_filter("plain_component_filter", component_filter(true), NEWER_AS_USUAL);
    print_filter("read_only_filter", read_only_filter(), NEWER_AS_USUAL);
    return 0;
}
