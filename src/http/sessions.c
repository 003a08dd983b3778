#include "http/sessions.h"

#include "base/thread.h"

struct client sessions_new_client(struct sessions *sessions) {
    LOCKED(&sessions->lock);
    return (struct client){.id = ++sessions->counter};
}

bool sessions_add(struct sessions *sessions, struct client client, struct secret *id) {
    if (!secret_generate(id))
        return false;
    LOCKED(&sessions->lock);
    struct session *stalest = sessions->slots;
    for (size_t i = 0; i < MAX_SESSIONS; i++)
        if (sessions->slots[i].last_use < stalest->last_use)
            stalest = &sessions->slots[i];
    *stalest = (struct session){*id, client, ++sessions->counter};
    return true;
}

bool sessions_find(struct sessions *sessions, const char *id, struct client *client) {
    LOCKED(&sessions->lock);
    for (size_t i = 0; i < MAX_SESSIONS; i++) {
        struct session *session = &sessions->slots[i];
        if (session->last_use && secret_matches(session->id.text, id)) {
            session->last_use = ++sessions->counter;
            *client = session->client;
            return true;
        }
    }
    return false;
}

void sessions_remove(struct sessions *sessions, struct client client) {
    LOCKED(&sessions->lock);
    for (size_t i = 0; i < MAX_SESSIONS; i++)
        if (sessions->slots[i].client.id == client.id)
            sessions->slots[i] = (struct session){0};
}
