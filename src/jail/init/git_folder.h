/* Tells what a folder in a repository's `modules` or `worktrees` is. */
#pragma once

enum git_folder {
    GIT_FOLDER_UNFINISHED,
    GIT_FOLDER_ABOVE_REPOSITORY, /* A submodule's name may hold slashes. */
    GIT_FOLDER_REPOSITORY,
};

enum git_folder git_folder_at(const char *path);
