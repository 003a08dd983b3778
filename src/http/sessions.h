/* The sessions of legacy clients. They hold a revision and keep clients' request ids apart;
 * every session shares the one sandbox. */
#pragma once

#include "http/secrets.h"
#include "mcp/request.h"

enum { MAX_SESSIONS = 1024 };

struct session {
    struct secret id;
    struct client client;
    uint64_t last_use; /* Zero if the slot is free. */
};

struct sessions {
    pthread_mutex_t lock;
    uint64_t counter;
    struct session slots[MAX_SESSIONS];
};

/* A client that has no session, and shares its id with no other. */
struct client sessions_new_client(struct sessions *sessions);
/* When all slots are taken, the session that was unused for longest ends. */
bool sessions_add(struct sessions *sessions, struct client client, struct secret *id);
bool sessions_find(struct sessions *sessions, const char *id, struct client *client);
void sessions_remove(struct sessions *sessions, struct client client);
