#include "search.h"

#include "base/scope.h"
#include "call.h"
#include "excerpt.h"
#include "matcher.h"
#include "page.h"
#include "prefilter.h"
#include "source.h"

enum { CHUNK = 64 << 10, MAX_WINDOWS = 5, MAX_COSTLY = 10 };

static struct search_options options;
static struct source source = {.chunk = CHUNK};
static struct buffer repaired;
static size_t costly_count;
static const char *first_costly;

/* One file's search. The pointers are into the source's text. */
struct progress {
    struct span name;
    size_t matches;
    bool is_done;
    const char *counted; /* Line `line` starts here. */
    size_t line;
    const char *unshown; /* No row has shown this line or a later one. */
    size_t last_shown_line, context_owed;
};

void search_prepare(const struct search_options *given) {
    options = *given;
    source.ends_at_short_read = options.is_walking;
}

bool search_should_stop(void) {
    return page_has_overflowed() || costly_count >= MAX_COSTLY;
}

static size_t line_number(struct progress *progress, const char *at) {
    progress->line += scan_count_newlines(progress->counted, at);
    progress->counted = at;
    return progress->line;
}

static enum match_outcome find(struct progress *progress, struct span text, const char *from,
                               struct span *match) {
    enum match_outcome outcome = matcher_find(text, from, match);
    if (outcome == MATCH_TOO_COSTLY) {
        if (!costly_count++)
            first_costly = arena_slice(&call_arena, progress->name.at, span_size(progress->name));
        progress->is_done = search_should_stop();
    }
    return outcome;
}

static bool has_control_bytes(struct span line) {
    for (; line.at < line.end; line.at++)
        if ((unsigned char)*line.at < ' ' && !strchr("\t\r\f\x1b", *line.at))
            return true;
    return false;
}

/* Stray bytes among control bytes are packed data, and must not pass for accented letters. */
static void blank_strays(struct span line, struct buffer *decoded) {
    for (struct span rest = span_of(decoded); rest.at < rest.end;) {
        const char *raw = line.at, *start = rest.at;
        encoding_take(ENCODING_UTF8, &line);
        encoding_take(ENCODING_UTF8, &rest);
        if (line.at - raw != rest.at - start)
            memset((char *)start, '\x7f', (size_t)(rest.at - start));
    }
}

static struct span subject_of(struct span line) {
    if (!options.sees_carriage_returns)
        line = scan_chomp(line);
    else if (line.end[-1] == '\n')
        line.end--;
    struct span subject = encoding_repair(line, &repaired);
    if (subject.at != line.at && has_control_bytes(line))
        blank_strays(line, &repaired);
    return subject;
}

static void begin_row(struct progress *progress, struct span line, const char *separator) {
    size_t number = line_number(progress, line.at);
    if (options.context && reply.length &&
        (!progress->last_shown_line || number > progress->last_shown_line + 1))
        reply_text("--\n");
    progress->last_shown_line = number;
    progress->unshown = line.end;
    span_put(&reply, progress->name);
    reply_text(separator);
    reply_number(number);
    reply_text(separator);
}

static void show_context(struct progress *progress, const char *at, const char *end) {
    for (; at < end; at = progress->unshown) {
        struct span line = {at, scan_lines_ahead(at, end, 1)};
        begin_row(progress, line, "-");
        excerpt_put(scan_chomp(line), at);
    }
}

static void pay_context(struct progress *progress, const char *end) {
    while (progress->context_owed && progress->unshown < end) {
        size_t start = reply.length;
        show_context(progress, progress->unshown, scan_lines_ahead(progress->unshown, end, 1));
        progress->context_owed = page_keep_context(start) ? progress->context_owed - 1 : 0;
    }
}

/* A long line gets a row for each of its first few matches. */
static void show_match(struct progress *progress, struct span line, size_t offset) {
    struct span text = encoding_repair(scan_chomp(line), &repaired), match;
    const char *focus = text.at + MIN(offset, span_size(text));
    for (size_t windows = 1;; windows++, focus = match.at) {
        begin_row(progress, line, ":");
        const char *stop = excerpt_put(text, focus);
        if (stop == text.end || options.is_multiline ||
            matcher_find(text, stop, &match) != MATCH_FOUND)
            return;
        if (windows == MAX_WINDOWS) {
            reply.length--;
            reply_text(" [more matches follow in this line]\n");
            return;
        }
    }
}

/* The match is `offset` bytes into the line as decoded. */
static void report(struct progress *progress, struct span line, size_t offset) {
    progress->matches++;
    if (options.mode != SEARCH_CONTENT) {
        progress->is_done = options.mode == SEARCH_FILES;
        return;
    }
    pay_context(progress, line.at);
    progress->context_owed = 0;
    if (page_admit()) {
        bool is_first = !reply.length;
        show_context(progress, scan_lines_back(progress->unshown, line.at, options.context),
                     line.at);
        show_match(progress, line, offset);
        /* The first result cannot wait for another page, so its context gives way. */
        if (is_first && options.context && !page_keep_context(0))
            show_match(progress, line, offset);
        progress->context_owed = page_keep() ? options.context : 0;
    }
    progress->unshown = line.end;
    progress->is_done = search_should_stop();
}

static void search_lines(struct progress *progress, struct span lines) {
    for (const char *hit;
         !progress->is_done && (hit = prefilter_next(lines.at, lines.end)) < lines.end;) {
        struct span line = {scan_line_start(lines.at, hit), scan_lines_ahead(hit, lines.end, 1)};
        lines.at = line.end;
        if (matcher_is_plain() && options.mode != SEARCH_CONTENT) {
            report(progress, line, 0);
            continue;
        }
        struct span subject = subject_of(line), match;
        if (find(progress, subject, subject.at, &match) == MATCH_FOUND)
            report(progress, line, (size_t)(match.at - subject.at));
    }
    pay_context(progress, lines.end);
}

/* Reports each line that a match touches. */
static int search_across_lines(struct progress *progress, struct span bytes) {
    static struct buffer decoded;
    buffer_reuse(&decoded, INT32_MAX);
    encoding_decode(ENCODING_UTF8, bytes, !options.sees_carriage_returns, &decoded);
    if (decoded.failed)
        return ENOMEM;
    struct span text = span_of(&decoded), rest = text, match;
    const char *unreported = progress->counted = progress->unshown = text.at;
    while (!progress->is_done && rest.at < rest.end &&
           find(progress, text, rest.at, &match) == MATCH_FOUND) {
        const char *last = match.end > match.at ? match.end - 1 : match.at;
        if (match.at > unreported)
            unreported = scan_line_start(unreported, match.at);
        while (!progress->is_done && unreported <= last && unreported < text.end) {
            struct span line = {unreported, scan_lines_ahead(unreported, text.end, 1)};
            report(progress, line, match.at > line.at ? (size_t)(match.at - line.at) : 0);
            unreported = line.end;
        }
        rest.at = match.end;
        if (match.at == match.end && rest.at < rest.end)
            encoding_take(ENCODING_UTF8, &rest);
    }
    pay_context(progress, text.end);
    return 0;
}

/* Reads on, keeping the lines before `*unsearched` that a later match may want as context. */
static int slide(struct progress *progress, const char **unsearched) {
    const char *kept = scan_lines_back(progress->unshown, *unsearched, options.context);
    if (options.mode == SEARCH_CONTENT)
        line_number(progress, kept);
    size_t searched = (size_t)(*unsearched - kept);
    int error = source_slide(&source, (size_t)(kept - span_of(&source.text).at));
    progress->counted = progress->unshown = span_of(&source.text).at;
    *unsearched = progress->counted + searched;
    return error;
}

static int search_text(struct progress *progress) {
    const char *at = progress->counted = progress->unshown = span_of(&source.text).at;
    for (int error;;) {
        struct span held = {at, span_of(&source.text).end}, lines = held;
        if (!source.ended)
            lines.end = options.is_multiline ? at : scan_line_start(at, held.end);
        prefilter_restart();
        bool may_match = prefilter_next(lines.at, lines.end) < lines.end;
        /* Most files are small and hold no match, so whether they are binary does not matter. */
        if ((may_match || !source.ended || !options.is_walking) && scan_has_nul(held))
            return SEARCH_BINARY;
        if (options.is_multiline && may_match)
            return search_across_lines(progress, lines);
        search_lines(progress, lines);
        if (source.ended || progress->is_done)
            return 0;
        at = lines.end;
        if ((error = slide(progress, &at)))
            return error;
    }
}

int search_file(const struct walk_file *file) {
    SCOPED(drop_fd) int fd = source_open(file->dir, file->name, false);
    struct progress progress = {file->shown, .line = 1};
    int error = fd < 0 ? -fd : source_begin(&source, fd) ?: search_text(&progress);
    if (progress.matches && options.mode != SEARCH_CONTENT && page_admit()) {
        span_put(&reply, file->shown);
        if (options.mode == SEARCH_COUNT) {
            reply_byte(':');
            reply_number(progress.matches);
        }
        reply_byte('\n');
        page_keep();
    }
    if (repaired.failed)
        reply_fail("A line does not fit in memory; raise --max-memory.");
    return error;
}

bool search_note_costly(void) {
    bool gave_up = costly_count >= MAX_COSTLY;
    if (costly_count)
        reply_note("The pattern backtracks too much in %zu place%s, first in %s, so matches may be "
                   "missing%s. Avoid nested repeats and several .* in a row.",
                   costly_count, plural(costly_count), first_costly,
                   gave_up ? ", and the search stopped early" : "");
    reply_set_number("too_costly", costly_count);
    return gave_up;
}
