/* The web-fetch tool: decides what a response is, and replies with one page of it. */
#include "base/scope.h"
#include "base/text.h"
#include "charset.h"
#include "convert.h"
#include "download.h"
#include "files/call.h"
#include "files/source.h"
#include "link.h"
#include "node.h"

enum {
    USUAL_CHARACTERS = 30000,
    ERROR_CHARACTERS = 2000,
    ERROR_BYTES = 512 << 10,
    USUAL_SECONDS = 30,
};

static bool starts_with_any(struct span text, const char *const *prefixes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (span_size(text) >= strlen(prefixes[i]) &&
            strncasecmp(text.at, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* By its start, since servers label source code as video and archives as text. */
static bool is_binary(const struct download *download) {
    static const char *const signatures[] = {"%PDF-", "\xff\xd8\xff", "GIF87a", "GIF89a"};
    struct span start = span_of(&download->body);
    start.end = start.at + MIN(span_size(start), SNIFFED_BYTES);
    if (encoding_is_wide(encoding_of_mark(start)) || strcasestr(download->content_type, "utf-16"))
        return false;
    return starts_with_any(start, signatures, COUNT(signatures)) ||
           (scan_has_nul(start) && !text_equal(download->media_type, "text/html"));
}

static bool is_html(const struct download *download) {
    static const char *const openings[] = {"<!doctype html", "<html", "<head", "<body"};
    const char *type = download->media_type;
    if (!download->body.data)
        return false;
    if (*type && !text_equal(type, "application/octet-stream"))
        return text_equal(type, "text/html") || text_equal(type, "application/xhtml+xml");
    struct span start = span_of(&download->body);
    start.at += encoding_mark_size(encoding_of_mark(start));
    while (start.at < start.end && strchr(HTML_SPACE, *start.at))
        start.at++;
    return starts_with_any(start, openings, COUNT(openings));
}

static const char *skip_characters(struct span text, size_t count) {
    for (; text.at < text.end; text.at++)
        if (!encoding_continues(*text.at) && !count--)
            break;
    return text.at;
}

/* Adds as much of `text` as is wanted and fits, and returns that part. */
static struct span reply_with_start(struct span text, size_t characters, size_t bytes) {
    struct span shown = {text.at, skip_characters(text, characters)};
    bytes = MIN(bytes, MAX(reply_room(), MAX_CHARACTER_BYTES));
    if (span_size(shown) > bytes)
        for (shown.end = shown.at + bytes; encoding_continues(*shown.end);)
            shown.end--;
    if (shown.end < text.end) {
        /* A page ends with a line, if that costs little of it. */
        const char *floor = shown.end - span_size(shown) / 8;
        const char *line = scan_line_start(floor, shown.end);
        shown.end = line > floor ? line : shown.end;
    }
    span_put(&reply, shown);
    return shown;
}

/* Returns whether more follows. */
static bool reply_with_page(const struct converted *page, size_t usual_characters) {
    struct span text = page->text;
    size_t total = encoding_count_characters(text), offset = call_number("offset", 0);
    if (page->fragment && !call_has("offset"))
        offset = encoding_count_characters((struct span){text.at, page->fragment});
    reply_set_number("total_chars", total);
    reply_set_number("offset", offset);
    if (offset && offset >= total)
        reply_fail("offset %zu is past the end: the text has %zu character%s.", offset, total,
                   plural(total));
    text.at = skip_characters(text, offset);
    struct span shown = reply_with_start(text, call_number("max_chars", usual_characters) ?: 1,
                                         call_has("max_chars") ? SIZE_MAX : REPLY_BUDGET);
    size_t next = offset + encoding_count_characters(shown);
    if (next < total) {
        reply_set_number("next_offset", next);
        reply_note("Characters %zu to %zu of %zu. Continue with offset=%zu.", offset, next, total,
                   next);
    } else if (offset) {
        reply_note("Characters %zu to %zu, the end.", offset, total);
    }
    return next < total;
}

static void note_body_end(const struct download *download, size_t seconds) {
    size_t size = download->body.length;
    if (download->end == BODY_TOO_LARGE)
        reply_note("The body is larger than %d MiB. The rest was not read.", MAX_BODY_MIB);
    else if (download->end == BODY_TOO_SLOW)
        reply_note("The body is incomplete: only %zu byte%s came within %zu s.", size, plural(size),
                   seconds);
    else if (download->end == BODY_BROKEN)
        reply_note("The body is incomplete: the transfer failed after %zu byte%s.", size,
                   plural(size));
}

static bool wants_markdown(void) {
    const char *mode = call_text("extract_mode", "markdown");
    if (!text_equal(mode, "markdown") && !text_equal(mode, "text"))
        reply_fail("extract_mode must be markdown or text.");
    return text_equal(mode, "markdown");
}

int main(void) {
    call_begin();
    reply_mind_limit();
    const char *given = call_text("url", NULL), *url = link_for_request(given);
    const char *fragment = link_fragment(given);
    size_t seconds = call_number("timeout_secs", USUAL_SECONDS) ?: USUAL_SECONDS;
    bool to_markdown = wants_markdown();

    struct download download = download_begin(url, seconds);
    bool has_failed = download.status < 200 || download.status > 299;
    reply_set_text("url", download.url);
    reply_set_number("status", download.status);
    reply_set_text("content_type", download.content_type);
    if (has_failed)
        reply_format("HTTP status %u from %.200s\n\n", download.status, download.url);
    download_read(&download, SNIFFED_BYTES);
    if (is_binary(&download))
        reply_fail("The body is binary (%.100s), and web-fetch shows only text. To save it, use "
                   "curl -o in the bash tool.",
                   *download.media_type ? download.media_type : "of no stated type");
    download_read(&download, has_failed ? ERROR_BYTES : SIZE_MAX);

    bool converts = is_html(&download);
    struct decoded decoded =
        charset_decode(span_of(&download.body), download.content_type, converts);
    struct converted page = {decoded.text};
    if (converts)
        page = convert_html(decoded.text, download.url, fragment, to_markdown);
    if (page.title)
        reply_set_text("title", page.title);

    bool has_more = reply_with_page(&page, has_failed ? ERROR_CHARACTERS : USUAL_CHARACTERS);
    bool is_cut = decoded.is_cut || page.is_cut;
    reply_set_flag("truncated", has_more || is_cut || download.end != BODY_WHOLE);
    note_body_end(&download, seconds);
    if (is_cut)
        reply_note("The page is too complex to convert whole, so its end is missing.");
    if (!span_size(page.text) && download.end == BODY_WHOLE)
        reply_note(download.body.length && converts
                       ? "The page has no text. It may need JavaScript, which is not run."
                       : "The body is empty.");
    if (decoded.unknown_label)
        reply_note("The charset %s is not known, so letters beyond ASCII may be wrong.",
                   decoded.unknown_label);
    if (converts && fragment && !page.fragment && !has_failed && !call_has("offset"))
        reply_note("The page has no part named #%.100s, so it is shown from its start.", fragment);
    if (!has_failed && !text_equal(url, download.url) &&
        !text_equal(arena_format(&call_arena, "%s/", url), download.url))
        reply_note("This is from %.500s", download.url);
    if (has_failed || download.end == BODY_TOO_SLOW || download.end == BODY_BROKEN)
        reply_send_error();
    return reply_send();
}
