/* Threads and locks. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/scope.h"

#ifdef __SANITIZE_THREAD__
enum { CALL_STACK_SIZE = 4 << 20 }; /* Its own state for a thread comes out of the stack. */
#else
enum { CALL_STACK_SIZE = 512 << 10 };
#endif

static inline pthread_mutex_t *take_lock(pthread_mutex_t *lock) {
    pthread_mutex_lock(lock);
    return lock;
}

static inline void drop_lock(pthread_mutex_t **lock) {
    pthread_mutex_unlock(*lock);
}

/* Holds `lock` until the scope ends. */
#define LOCKED(lock)                                                                               \
    SCOPED(drop_lock) __attribute__((unused)) pthread_mutex_t *held = take_lock(lock)

/* The thread takes no signals. Its stack can run a call, and has `extra_stack` bytes beyond that.
 * Failure sets errno. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument, size_t extra_stack);
