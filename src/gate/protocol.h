/* What the gate says to the supervisor, init and Wasm workers. */
#pragma once

#include "base/clock.h"
#include "policy/target.h"

enum gate_message {
    /* From the supervisor. All but the first come with a socket for the reply. */
    GATE_START, /* The sandbox's id, four lists of rules and the secrets' values; enum gate_fd */
    GATE_AUTHORITY, /* Once, before any call; the reply is the authority's certificate */
    GATE_ALLOW,     /* One more pattern */
    GATE_PUBLISH,   /* The port inside; the host's listeners */
    GATE_SETTLE,    /* A call that has ended, and how many requests it made */
    /* To the supervisor: after an enum gate_remark each, a denial's four texts or a notice. */
    GATE_REMARKS,
    /* From init, each with a struct gate_request. */
    GATE_CONNECT, /* The far end of the guest's socket; none if init has refused it */
    GATE_WEB,     /* A worker's socket, for one exchange */
    /* To init. */
    GATE_OUTCOME,      /* struct gate_outcome */
    GATE_WANT_SOCKETS, /* A socket, on which init sends one of the jail's for IPv4 and for IPv6 */
};

enum { GATE_CONTROL_SOCKET = 0, MAX_REMARKS_SIZE = 15 << 10 };
enum gate_fd { GATE_JAIL_SOCKET, GATE_AUDIT_LOG /* optional */ };
enum gate_remark { REMARK_DENIAL, REMARK_NOTICE };

struct gate_request {
    uint64_t call;
    uint64_t ticket; /* Zero if init does not wait, and needs to hear only of a failure. */
    struct target target;
};

/* After this long, init lets the guest go on as if it were connected. */
#define GATE_OUTCOME_WAIT (250 * MILLISECOND)

struct gate_outcome {
    uint64_t ticket, error;
};

/* A worker sends this, the method, URL and headers with a NUL each, the body, and a byte that the
 * gate reads only if the response was whole. Left unread, it turns the end into ECONNRESET. */
struct web_request_head {
    uint32_t flags, timeout_ms, texts_size, body_size;
};

/* The gate answers with this, its text, and the body. */
struct web_response_head {
    uint32_t error, status, text_size;
};

enum web_flag {
    WEB_FOLLOW = 1, /* Follow redirects; each is checked again. */
    WEB_DECODE = 2, /* Ask for compression, and undo it. */
};

enum { WEB_MAX_HEAD = 128 << 10, WEB_MAX_BODY = 64 << 20 };
#define WEB_SIZE_ADVICE "a request's head may be at most 128 KiB, and its body 64 MiB"
