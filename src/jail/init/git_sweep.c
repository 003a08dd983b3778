#include "jail/init/git_sweep.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/scope.h"
#include "jail/init/calls.h"
#include "jail/init/git_disarm.h"
#include "jail/init/git_staged.h"
#include "jail/init/git_walk.h"
#include "jail/init/guest_time.h"
#include "jail/init/session.h"

/* A call waits for one step of the walk, and one more entry for each CALL_TIME_PER_ENTRY it ran. */
enum { STEP_ENTRIES = 256 };
#define CALL_TIME_PER_ENTRY (5 * MICROSECOND)
/* Short calls that follow each other closely have init to themselves, up to a point. */
#define QUIET_TIME (2 * MILLISECOND)
#define LONGEST_PAUSE (20 * MILLISECOND)
/* While calls run, staged repositories are checked this often, if that takes little enough. */
#define PATROL_PERIOD (50 * MILLISECOND)
/* A call may last for hours, so the walk is also repeated meanwhile, less often in a large tree. */
#define SHORTEST_ROUND (2 * SECOND)
#define ROUND_TIME_PER_ENTRY (20 * MICROSECOND)
enum { PATROL_REST_FACTOR = 50, MAX_EXPECTED = 32, MAX_FINDINGS_SIZE = 128 << 10 };

static struct buffer findings = {.limit = MAX_FINDINGS_SIZE};
static int expected[MAX_EXPECTED];
static size_t expected_count, running_calls;
static size_t cost_of_work_dir; /* As far as a walk has got. */
static size_t cost_so_far;
static bool is_owed; /* A call has ended since the walk began. */
static bool only_learns, has_unguarded_staged;
static uint64_t last_event, last_step, last_patrol, patrol_rest, next_patrol = NEVER;

static void note(enum note_kind kind, const char *text) {
    add_note(&findings, kind, text);
}

static bool can_write_to_host(const struct runner_spec *spec) {
    return places_exist() && !spec->read_only && spec->kind != RUNNER_COMPILER;
}

/* Only a walk that begins after a call can vouch for it. */
static void restart(void) {
    git_walk_restart();
    only_learns = !is_owed;
    is_owed = false;
    cost_so_far = 0;
}

static void advance(size_t budget) {
    bool was_in_work_dir = git_walk_is_in_work_dir();
    cost_so_far += git_walk_advance(budget, only_learns ? NULL : note);
    if (was_in_work_dir && (!git_walk_is_in_work_dir() || cost_so_far > cost_of_work_dir))
        cost_of_work_dir = cost_so_far;
}

static bool is_disarming(void) {
    return git_walk_is_running() && !only_learns;
}

void git_sweep_complete(void) {
    if (is_owed)
        restart();
    while (is_disarming())
        advance(SIZE_MAX);
}

/* Returns whether it found all that the host's `git status` would. */
static bool patrol(void) {
    uint64_t start = clock_now();
    enum git_staged outcome = git_staged_disarm(note);
    has_unguarded_staged |= outcome == GIT_STAGED_DISARMED;
    last_patrol = clock_now();
    patrol_rest = (last_patrol - start) * PATROL_REST_FACTOR;
    uint64_t rest = patrol_rest > PATROL_PERIOD ? patrol_rest : PATROL_PERIOD;
    next_patrol = running_calls ? last_patrol + rest : NEVER;
    return outcome != GIT_STAGED_UNKNOWN;
}

static void disarm_expected(void) {
    while (expected_count) {
        SCRATCH_ARENA(arena);
        SCOPED(drop_fd) int folder = expected[--expected_count];
        SCOPED(place_close) struct place git_dir = place_of(&arena, folder);
        if (git_dir.fd >= 0)
            git_disarm_folder(&git_dir, note);
    }
}

/* The supervisor is still on its way with the first call, so this costs no time. */
void git_sweep_start(void) {
    git_walk_learn_nearest();
    last_event = clock_now();
}

void git_sweep_begin_call(const struct runner_spec *spec) {
    static bool has_had_call;
    if (!can_write_to_host(spec))
        return;
    uint64_t now = clock_now();
    bool is_idle = !is_owed && !git_walk_is_running();
    /* The host may have made repositories since. */
    bool has_paused = !running_calls && now - last_event > QUIET_TIME;
    if (has_paused)
        git_walk_learn_nearest();
    if (is_idle && (has_paused || !has_had_call))
        restart();
    if (is_idle)
        last_step = now;
    if (next_patrol == NEVER)
        next_patrol = now + PATROL_PERIOD;
    has_had_call = true;
    last_event = now;
    running_calls++;
    guest_time_begin_call();
}

static void sweep_after_call(uint64_t duration) {
    running_calls--;
    guest_time_end_call();
    disarm_expected();
    is_owed = true;
    size_t allowance = STEP_ENTRIES + duration / CALL_TIME_PER_ENTRY;
    if (cost_of_work_dir <= allowance) {
        restart();
        advance(allowance);
    }
    /* A kill of the caller's process group must leave init to do the rest. */
    if (is_owed || git_walk_is_in_work_dir())
        session_leave_caller();
    last_event = clock_now();
    /* A call that wrote an index has paid more for that than reading it costs. */
    if (has_unguarded_staged || git_staged_has_changed()) {
        if (!patrol())
            git_sweep_complete();
    } else if (last_patrol + patrol_rest <= last_event) {
        next_patrol = last_event + QUIET_TIME;
    }
}

void git_sweep_end_call(const struct runner_spec *spec, uint64_t duration, struct buffer *notes) {
    if (can_write_to_host(spec))
        sweep_after_call(duration);
    if (findings.length && findings.length < notes->limit - notes->length) {
        buffer_put(notes, findings.data, findings.length);
        findings.length = 0;
    }
}

void git_sweep_expect_change(const struct place *git_dir) {
    git_disarm_folder(git_dir, NULL);
    for (size_t i = 0; i < expected_count; i++)
        if (place_is_at(git_dir, expected[i]))
            return;
    if (expected_count < MAX_EXPECTED)
        expected[expected_count++] = fcntl(git_dir->fd, F_DUPFD_CLOEXEC, 0);
}

void git_sweep_expect_staged(void) {
    has_unguarded_staged = true;
}

static uint64_t next_step(void) {
    if (!is_owed && !git_walk_is_running())
        return NEVER;
    uint64_t quiet = last_event + QUIET_TIME, latest = last_step + LONGEST_PAUSE;
    return quiet < latest ? quiet : latest;
}

static bool is_round_due(void) {
    uint64_t rest = clock_now() - (last_step > last_event ? last_step : last_event);
    return rest > SHORTEST_ROUND + cost_so_far * ROUND_TIME_PER_ENTRY;
}

uint64_t git_sweep_tick(void) {
    if (next_step() == NEVER && next_patrol == NEVER)
        return NEVER;
    if (clock_now() >= next_patrol) {
        session_leave_caller();
        patrol();
        is_owed |= running_calls && is_round_due();
    }
    if (clock_now() >= next_step()) {
        session_leave_caller();
        if (is_owed && !is_disarming())
            restart();
        advance(STEP_ENTRIES);
        last_step = clock_now();
    }
    return next_step() < next_patrol ? next_step() : next_patrol;
}

void git_sweep_finish(void) {
    /* A failure in here ends init by way of this function. */
    static bool has_begun;
    if (has_begun)
        return;
    has_begun = true;
    is_owed |= running_calls > 0;
    if (is_owed || is_disarming())
        session_leave_caller();
    if (is_owed || git_walk_is_in_work_dir()) {
        disarm_expected();
        patrol();
    }
    git_sweep_complete();
}
