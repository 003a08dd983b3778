/* Follows a program to the installation that it belongs to, and grants that for reading. */
#pragma once

#include "policy/view.h"

struct followed {
    const char *real; /* Where the links end. */
    bool reached;     /* A guest can run it. */
    bool changeable;  /* Guests can replace it, or a link on the way. */
};

/* `command` names the grants. If `steered`, a guest may have chosen `path`, so it gets no more than
 * an installation of one of the caller's managers. */
struct followed installation_follow(struct view *view, const char *command, const char *path,
                                    bool steered);
/* Grants the installation whose commands are in `dir`. Returns whether guests see that folder. */
bool installation_grant(struct view *view, const char *name, const char *dir);
/* Whether a guest of this sandbox, or of an earlier one in this project, may have written `path`,
 * which has no link in its folder. */
bool is_guest_made(const struct view *view, const char *path);
