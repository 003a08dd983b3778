/* Tells the host's repositories and settings from a guest's, where no mount guards them. */
#pragma once

#include "git/config.h"
#include "jail/init/place.h"

/* Whether a guest has made or changed that entry, without the policy naming it. With
 * `whatever_its_time`, whether it could have. */
bool git_trust_is_guests(const struct place *folder, const char *name, const struct stat *info,
                         bool whatever_its_time);

/* Whether a guest may have moved that folder, or one above it, to where it is. */
bool git_trust_path_may_be_new(const struct place *folder);
/* Whether the old files in `git_dir` count as the host's, when git comes to it from `from`. They
 * may have been harmless until a guest moved their folder or pointed at it. Once it has been
 * disarmed, they count again. */
bool git_trust_old_files(const struct place *from, const struct place *git_dir, bool by_new_pointer,
                         bool will_disarm);

/* Git saves a config whole, so the host's settings outlast the time of their file. */
void git_trust_learn_setting(const struct place *git_dir, const struct git_entry *entry);
bool git_trust_knows_setting(const struct place *git_dir, const struct git_entry *entry);
