#include "sandbox/modules.h"

#include <elf.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/units.h"
#include "sandbox/program.h"
#include "sandbox/sandbox.h"

#define MAX_MODULE_SIZE (512 * MEBIBYTE)
#define MAX_CODE_SIZE (2 * GIBIBYTE - MEBIBYTE)
#define INSTALLED_CACHE_SIZE (64 * MEBIBYTE)
#define COMPILE_MEMORY (4 * GIBIBYTE)
#define COMPILE_TIME (300 * SECOND)

void modules_init(struct modules *modules) {
    pthread_mutex_init(&modules->lock, NULL);
}

void modules_free(struct modules *modules) {
    for (size_t i = 0; i < modules->count; i++)
        drop_fd(&modules->recent[i].code);
    pthread_mutex_destroy(&modules->lock);
}

/* A file that changed within the last tick of its clock could change again and keep its times, so
 * it gets the empty stamp, which matches nothing. */
static struct file_stamp stamp_of(const struct stat *info, bool metered) {
    uint64_t changed = nanoseconds_of(info->st_ctim);
    uint64_t tick = info->st_ctim.tv_nsec ? 20 * MILLISECOND : 2 * SECOND;
    if (changed + tick > clock_read(CLOCK_REALTIME))
        return (struct file_stamp){0};
    return (struct file_stamp){
        info->st_dev, info->st_ino, (uint64_t)info->st_size, nanoseconds_of(info->st_mtim),
        changed,      metered};
}

static void recall(struct modules *modules, struct module *wanted, bool by_key) {
    pthread_mutex_lock(&modules->lock);
    for (struct module *known = modules->recent; known < modules->recent + modules->count;
         known++) {
        if (by_key ? !memcmp(&known->key, &wanted->key, sizeof known->key)
                   : wanted->stamp.changed &&
                         !memcmp(&known->stamp, &wanted->stamp, sizeof known->stamp)) {
            wanted->key = known->key;
            wanted->is_component = known->is_component;
            wanted->code = fcntl(known->code, F_DUPFD_CLOEXEC, 0);
            break;
        }
    }
    pthread_mutex_unlock(&modules->lock);
}

/* The source does not tell without being parsed, but the engine marks what it compiles. */
static bool is_component(int code) {
    enum { EF_WASMTIME_COMPONENT = 1 << 1 };
    Elf64_Ehdr header;
    return pread(code, &header, sizeof header, 0) == sizeof header &&
           header.e_flags & EF_WASMTIME_COMPONENT;
}

/* Completes `found`, and keeps a copy. */
static void remember(struct modules *modules, struct module *found) {
    found->is_component = is_component(found->code);
    struct module module = *found;
    module.code = fcntl(module.code, F_DUPFD_CLOEXEC, 0);
    if (module.code < 0)
        return;
    pthread_mutex_lock(&modules->lock);
    size_t place = 0;
    while (place < modules->count &&
           memcmp(&modules->recent[place].key, &module.key, sizeof module.key) != 0)
        place++;
    if (place == COUNT(modules->recent))
        place = modules->next++ % COUNT(modules->recent);
    if (place == modules->count)
        modules->count++;
    else
        drop_fd(&modules->recent[place].code);
    modules->recent[place] = module;
    pthread_mutex_unlock(&modules->lock);
}

static void close_sandbox(hutch_sandbox **sandbox) {
    hutch_sandbox_close(*sandbox);
}

/* The compiler reads hostile input, so it gets a fresh jail that has no grants and runs no guest.
 */
static hutch_status compile(const hutch_sandbox *sandbox, hutch_call *call,
                            const struct limits *limits, const struct buffer *source,
                            struct exchange *exchange, hutch_error *err) {
    hutch_policy *policy = hutch_policy_new();
    if (!policy)
        return error_no_memory(err);
    policy->enforcer = sandbox->jail.enforcer->name;
    if (half_of_ram() > COMPILE_MEMORY)
        policy->limits.memory = COMPILE_MEMORY;
    SCOPED(close_sandbox) hutch_sandbox *jail = NULL;
    hutch_status status = sandbox_open_bare(policy, &jail, err);
    hutch_policy_free(policy);
    TRY(status);
    struct request request = {
        .header = {.runner = sandbox_runner_for(RUNNER_COMPILER, limits),
                   .timeout = limits->timeout < COMPILE_TIME ? limits->timeout : COMPILE_TIME,
                   .cpu_time = UNLIMITED},
        .program = "",
    };
    struct plumbing plumbing = {
        .input = source->data, .input_size = source->length, .input_fd = -1};
    return exchange_run(exchange, jail, call, &plumbing, &request, sandbox->null_device, err);
}

static void explain_compile(const struct exchange *exchange, const struct limits *limits,
                            const char *name, struct result *result) {
    uint64_t outcome = exchange->report.outcome;
    if (outcome == HUTCH_EXITED || outcome == HUTCH_MEMORY ||
        (outcome == HUTCH_TIMEOUT && limits->timeout > COMPILE_TIME))
        result_end(result, HUTCH_ERROR, EXIT_CANNOT_RUN,
                   "cannot run %s: compiling it takes over 5 minutes or 4 GiB; make it smaller",
                   name);
    else
        result_take_report(result, exchange, limits, name);
}

static hutch_status build(const hutch_sandbox *sandbox, hutch_call *call,
                          const struct limits *limits, const struct buffer *source,
                          const struct cache *cache, struct module *module, struct result *result,
                          hutch_error *err) {
    SCOPED(exchange_free) struct exchange exchange = exchange_new(MAX_CODE_SIZE);
    TRY(compile(sandbox, call, limits, source, &exchange, err));
    if (exchange.report.outcome != HUTCH_EXITED || capture_is_cut(&exchange.streams[0])) {
        explain_compile(&exchange, limits, call->argv.at[0], result);
        return HUTCH_OK;
    }
    const struct buffer *code = &exchange.streams[0].kept;
    module->code = cache_seal(code->data, code->length);
    if (module->code < 0)
        return error_set(err, HUTCH_SYSTEM, "cannot keep the compiled module: %m");
    cache_store(cache, &module->key, code->data, code->length);
    return HUTCH_OK;
}

hutch_status modules_get(hutch_sandbox *sandbox, hutch_call *call, const struct limits *limits,
                         const struct program *program, bool rebuild, struct module *out,
                         struct result *result, hutch_error *err) {
    bool metered = limits->fuel != UNLIMITED;
    *out = (struct module){.stamp = stamp_of(&program->info, metered), .code = -1};
    if (!rebuild)
        recall(&sandbox->modules, out, false);
    if (out->code >= 0)
        return HUTCH_OK;

    /* These very bytes are hashed and compiled, whatever becomes of the file meanwhile. */
    SCOPED(buffer_free) struct buffer source = {.limit = MAX_MODULE_SIZE};
    if (!buffer_reserve(&source, (size_t)program->info.st_size + 1) ||
        lseek(program->module, 0, SEEK_SET) < 0 || !file_read_all(program->module, &source)) {
        result_end(result, HUTCH_ERROR, EXIT_CANNOT_RUN, "cannot run %s: %s", call->argv.at[0],
                   errno == EFBIG ? "a module must be under 512 MiB" : strerror(errno));
        return HUTCH_OK;
    }
    out->key = cache_key_of(source.data, source.length, metered);
    if (!rebuild)
        recall(&sandbox->modules, out, true);
    /* The user's cache comes first: it holds what was rebuilt for this processor. */
    struct cache caches[] = {{sandbox->view.cache_dir, limits->cache_size},
                             {call->module.built_in_cache, .installed = true}};
    for (size_t i = 0; i < COUNT(caches) && out->code < 0 && !rebuild; i++)
        out->code = cache_load(&caches[i], &out->key);
    if (out->code >= 0) {
        remember(&sandbox->modules, out);
        return HUTCH_OK;
    }
    bool has_turn = call_wait_for_turn(call, &sandbox->modules.compiling,
                                       clock_after(clock_now(), limits->timeout / 2));
    if (!rebuild)
        recall(&sandbox->modules, out, true);
    hutch_status status =
        out->code < 0 ? build(sandbox, call, limits, &source, caches, out, result, err) : HUTCH_OK;
    if (out->code >= 0)
        remember(&sandbox->modules, out);
    if (has_turn)
        atomic_flag_clear(&sandbox->modules.compiling);
    return status;
}

static void free_call(hutch_call **call) {
    hutch_call_free(*call);
}

hutch_status modules_precompile(const hutch_sandbox *sandbox, const char *path,
                                const char *cache_dir, hutch_error *err) {
    SCOPED(buffer_free) struct buffer source = {.limit = MAX_MODULE_SIZE};
    SCOPED(drop_fd) int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || !file_read_all(file, &source))
        return error_set(err, HUTCH_SYSTEM, "cannot read %s: %m", path);
    struct cache cache = {cache_dir, INSTALLED_CACHE_SIZE, .installed = true};
    struct cache_key key = cache_key_of(source.data, source.length, false);
    SCOPED(drop_fd) int known = cache_load(&cache, &key);
    if (known >= 0)
        return HUTCH_OK;
    SCOPED(free_call) hutch_call *call = NULL;
    SCOPED(exchange_free) struct exchange exchange = exchange_new(MAX_CODE_SIZE);
    struct limits limits = limits_none();
    limits.stack = MEBIBYTE;
    TRY(hutch_call_new((const char *const[]){path, NULL}, &call, err));
    TRY(compile(sandbox, call, &limits, &source, &exchange, err));
    const struct buffer *code = &exchange.streams[0].kept;
    if (exchange.report.outcome != HUTCH_EXITED)
        return error_set(err, HUTCH_SYSTEM, "cannot compile %s; 'hutch run' on it says why", path);
    if (!cache_store(&cache, &key, code->data, code->length))
        return error_set(err, HUTCH_SYSTEM, "cannot write to %s: %m; run this as its owner",
                         cache_dir);
    return HUTCH_OK;
}
