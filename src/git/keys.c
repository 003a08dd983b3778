#include "git/keys.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/scope.h"
#include "base/text.h"

static bool is_one_of(const char *word, size_t length, const char *words) {
    for (const char *end; *words; words = end + (*end != '\0')) {
        end = strchrnul(words, ' ');
        if ((size_t)(end - words) == length && strncmp(word, words, length) == 0)
            return true;
    }
    return false;
}

/* Git hands some values to other programs, which must not take them for options. */
static bool is_plain_word(const char *value) {
    for (const char *at = value; *at; at++)
        if (iscntrl((unsigned char)*at))
            return false;
    return *value != '-';
}

static bool is_plain_host(const char *host, const char *end) {
    for (const char *at = host; at < end; at++)
        if (!isalnum((unsigned char)*at) &&
            (!strchr("-._@:[]~", *at) || (*at == '-' && (at == host || strchr("@[", at[-1])))))
            return false;
    return true;
}

/* A remote's name, a path, or a URL that git serves itself. For "x::" and any other "x://" it would
 * run git-remote-x, and ssh's own config may hand a host's name to a shell. */
static bool is_plain_url(const char *url) {
    const char *mark = url + strcspn(url, ":/");
    if (!is_plain_word(url) || text_starts(mark, "::"))
        return false;
    if (*mark != ':')
        return true;
    if (!text_starts(mark, "://"))
        return is_plain_host(url, mark) && mark[1] != '-';
    size_t scheme = (size_t)(mark - url);
    const char *host = mark + strlen("://");
    return is_one_of(url, scheme, "https http file") ||
           (is_one_of(url, scheme, "ssh git git+ssh ssh+git") &&
            is_plain_host(host, strchrnul(host, '/')));
}

static bool is_any_text(const char *value) {
    return value != NULL;
}

static bool is_format_version(const char *value) {
    return is_one_of(value, strlen(value), "0 1");
}

static bool is_update_mode(const char *value) {
    return is_one_of(value, strlen(value), "checkout rebase merge none");
}

/* "interactive" would start the editor. */
static bool is_rebase_mode(const char *value) {
    return is_plain_word(value) && *value != 'i';
}

/* A key that is not here counts as able to run a command. */
static const struct {
    const char *section, *keys;
    bool (*accepts)(const char *value);
} harmless[] = {
    {"advice", NULL, is_plain_word},
    {"author", "name email", is_any_text},
    {"branch", "autosetupmerge autosetuprebase sort", is_plain_word},
    {"branch.*", "description", is_any_text},
    {"branch.*",
     "merge gh-merge-base github-pr-base-branch github-pr-owner-number "
     "vscode-merge-base",
     is_plain_word},
    {"branch.*", "rebase", is_rebase_mode},
    {"branch.*", "remote pushremote", is_plain_url},
    {"color", NULL, is_plain_word},
    {"color.*", NULL, is_plain_word},
    {"committer", "name email", is_any_text},
    {"core",
     "abbrev autocrlf commentchar compression eol filemode ignorecase logallrefupdates "
     "longpaths precomposeunicode preloadindex quotepath safecrlf sparsecheckout "
     "sparsecheckoutcone symlinks trustctime untrackedcache",
     is_plain_word},
    {"core", "whitespace", is_any_text},
    {"core", "repositoryformatversion", is_format_version},
    {"diff", "algorithm colormoved context mnemonicprefix noprefix renamelimit renames",
     is_plain_word},
    {"fetch", "prune prunetags", is_plain_word},
    {"gc", "auto autodetach", is_plain_word},
    {"init", "defaultbranch", is_plain_word},
    {"lfs", "repositoryformatversion", is_format_version},
    {"log", "date decorate follow", is_plain_word},
    {"maintenance", "auto", is_plain_word},
    {"merge", "conflictstyle ff log renamelimit", is_plain_word},
    {"pull", "ff", is_plain_word},
    {"pull", "rebase", is_rebase_mode},
    {"push", "autosetupremote default followtags", is_plain_word},
    {"rebase", "autosquash autostash updaterefs", is_plain_word},
    {"remote", "pushdefault", is_plain_url},
    {"remote.*",
     "fetch followremotehead gh-resolved mirror prune prunetags push "
     "skipdefaultupdate skipfetchall",
     is_plain_word},
    {"remote.*", "tagopt", is_any_text},
    {"remote.*", "url pushurl", is_plain_url},
    {"rerere", "enabled", is_plain_word},
    {"status", "branch short showuntrackedfiles", is_plain_word},
    {"submodule", "active", is_plain_word},
    {"submodule.*", "active branch ignore", is_plain_word},
    {"submodule.*", "update", is_update_mode},
    {"submodule.*", "url", is_plain_url},
    {"tag", "sort", is_plain_word},
    {"user", "name email useconfigonly", is_any_text},
};

/* Switched off, these run less than before. */
static bool is_switched_off(const struct git_entry *entry) {
    return text_equal(entry->value, "false") &&
           is_one_of(entry->name, strlen(entry->name), "commit.gpgsign tag.gpgsign core.fsmonitor");
}

/* Git takes the name of a remote that has no URL for its URL. */
static bool names_odd_remote(const struct git_entry *entry) {
    SCRATCH_ARENA(arena);
    if (!text_starts(entry->name, "remote."))
        return false;
    const char *name = entry->name + strlen("remote."), *end = strrchr(name, '.');
    return end && !is_plain_url(arena_slice(&arena, name, (size_t)(end - name)));
}

bool git_entry_is_harmless(const struct git_entry *entry) {
    SCRATCH_ARENA(arena);
    const char *dot = strrchr(entry->name, '.');
    if (!dot || names_odd_remote(entry))
        return false;
    const char *section = arena_slice(&arena, entry->name, (size_t)(dot - entry->name));
    for (size_t i = 0; i < COUNT(harmless); i++)
        if (*harmless[i].section == *section && fnmatch(harmless[i].section, section, 0) == 0 &&
            (!harmless[i].keys || is_one_of(dot + 1, strlen(dot + 1), harmless[i].keys)))
            return harmless[i].accepts(entry->value);
    return is_switched_off(entry);
}

bool git_entry_is_layout(const struct git_entry *entry) {
    /* A partial clone fetches what it lacks without being asked. */
    if (fnmatch("remote.*.promisor", entry->name, 0) == 0 ||
        fnmatch("remote.*.partialclonefilter", entry->name, 0) == 0)
        return !names_odd_remote(entry);
    return is_one_of(entry->name, strlen(entry->name),
                     "core.bare extensions.objectformat extensions.refstorage "
                     "extensions.relativeworktrees extensions.worktreeconfig index.sparse");
}

static const struct git_entry *next_risky(const struct git_config *config, size_t *at) {
    while (*at < config->entries.count)
        if (!git_entry_is_harmless(&config->entries.at[(*at)++]))
            return &config->entries.at[*at - 1];
    return NULL;
}

static int compare(const void *left, const void *right) {
    const struct git_entry *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->value, b->value);
}

git_entry_set git_entry_set_of(struct arena *arena, const struct git_config *config) {
    git_entry_set set = {0};
    FOR_EACH (entry, config->entries)
        LIST_ADD(arena, &set, *entry);
    if (set.count)
        qsort(set.at, set.count, sizeof *set.at, compare);
    return set;
}

bool git_entry_set_has(const git_entry_set *set, const struct git_entry *wanted) {
    return set->count && bsearch(wanted, set->at, set->count, sizeof *wanted, compare);
}

static bool holds(const struct git_config *config, const struct git_entry *wanted) {
    FOR_EACH (entry, config->entries)
        if (compare(entry, wanted) == 0)
            return true;
    return false;
}

const char *git_risky_change(const struct git_config *before, const struct git_config *after) {
    for (size_t i = 0, j = 0;;) {
        const struct git_entry *old = next_risky(before, &i), *new = next_risky(after, &j);
        if (!old && !new)
            return NULL;
        if (!old || !new || compare(old, new) != 0)
            return (!old || (new && !holds(before, new)) ? new : old)->name;
    }
}
