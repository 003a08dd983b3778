/* The host functions for arguments, environment, clocks, randomness and exit. */
#include <sched.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/scope.h"
#include "wasm/wasi/host.h"

void wasi_note(struct wasi *wasi, enum note_kind kind, const char *text) {
    /* One place is kept for saying how the call ended. */
    if (wasi->note_count == MAX_RUNNER_NOTES - 1)
        return;
    for (unsigned i = 0; i < wasi->note_count; i++)
        if (wasi->notes[i].kind == kind && strcmp(wasi->notes[i].text, text) == 0)
            return;
    wasi->notes[wasi->note_count].kind = kind;
    wasi->notes[wasi->note_count++].text = arena_text(&wasi->arena, text);
    runner_send_note(kind, text);
}

static int put_sizes(const struct wasi *wasi, const text_list *texts, uint32_t count_address,
                     uint32_t size_address) {
    size_t size = 0;
    FOR_EACH (text, *texts)
        size += strlen(*text) + 1;
    CHECK(guest_put32(wasi, count_address, (uint32_t)texts->count));
    return guest_put32(wasi, size_address, (uint32_t)size);
}

static int put_texts(const struct wasi *wasi, const text_list *texts, uint64_t pointers,
                     uint64_t bytes) {
    FOR_EACH (text, *texts) {
        size_t size = strlen(*text) + 1;
        CHECK(guest_put(wasi, bytes, *text, size));
        CHECK(guest_put32(wasi, pointers, (uint32_t)bytes));
        pointers += sizeof(uint32_t);
        bytes += size;
    }
    return 0;
}

HOST_FUNCTION(args_sizes_get) {
    return put_sizes(wasi, &wasi->request->argv, U32(0), U32(1));
}

HOST_FUNCTION(args_get) {
    return put_texts(wasi, &wasi->request->argv, U32(0), U32(1));
}

HOST_FUNCTION(environ_sizes_get) {
    return put_sizes(wasi, &wasi->request->env, U32(0), U32(1));
}

HOST_FUNCTION(environ_get) {
    return put_texts(wasi, &wasi->request->env, U32(0), U32(1));
}

int clock_of(uint32_t wasi_clock, clockid_t *clock) {
    static const clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID,
                                       CLOCK_THREAD_CPUTIME_ID};
    if (wasi_clock >= COUNT(clocks))
        return EINVAL;
    *clock = clocks[wasi_clock];
    return 0;
}

HOST_FUNCTION(clock_res_get) {
    clockid_t clock;
    struct timespec resolution;
    CHECK(clock_of(U32(0), &clock));
    CHECK(errno_if(clock_getres(clock, &resolution) < 0));
    return guest_put64(wasi, U32(1), nanoseconds_of(resolution));
}

HOST_FUNCTION(clock_time_get) {
    clockid_t clock;
    CHECK(clock_of(U32(0), &clock));
    if (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC)
        return guest_put64(wasi, U32(2), clock_read(clock));
    return guest_put64(wasi, U32(2), clock_read(CLOCK_PROCESS_CPUTIME_ID) - wasi->cpu_before);
}

HOST_FUNCTION(random_get) {
    uint8_t *into = guest_bytes(wasi, U32(0), U32(1));
    if (!into)
        return EFAULT;
    for (size_t done = 0; done < U32(1);) {
        ssize_t got = getrandom(into + done, U32(1) - done, 0);
        CHECK(errno_if(got < 0));
        done += (size_t)got;
    }
    return 0;
}

HOST_FUNCTION(sched_yield) {
    return errno_if(sched_yield() < 0);
}

HOST_FUNCTION(proc_exit) {
    wasi->has_exited = true;
    wasi->exit_code = U32(0);
    return 0;
}

HOST_FUNCTION(proc_raise) {
    return ENOSYS;
}
