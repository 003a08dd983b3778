#include "charset.h"

#include <iconv.h>

#include "base/scope.h"
#include "budget.h"
#include "files/call.h"
#include "files/source.h"
#include "html.h"
#include "node.h"

enum { SEARCHED_BYTES = 32 << 10, MAX_LABEL = 40, CHUNK = 4 << 10 };

/* Labels that the web uses for a larger charset, or that iconv knows by another name. */
static const struct {
    const char *name, *labels;
} aliases[] = {
    {"windows-1252", " iso-8859-1 iso8859-1 iso_8859-1 latin1 latin-1 l1 ascii us-ascii "},
    {"iso-8859-2", " latin2 l2 "},
    {"iso-8859-8", " iso-8859-8-i "},
    {"windows-1251", " x-cp1251 win-1251 "},
    {"windows-1254", " iso-8859-9 latin5 "},
    {"tis-620", " windows-874 dos-874 "},
    {"koi8-r", " koi8 koi "},
    {"cp866", " ibm866 866 "},
    {"gb18030", " gbk gb2312 gb_2312-80 x-gbk cp936 euc-cn chinese "},
    {"big5", " x-x-big5 cn-big5 "},
    {"shift_jis", " x-sjis windows-31j ms932 ms_kanji "},
    {"euc-jp", " x-euc-jp "},
    {"euc-kr", " ks_c_5601-1987 windows-949 korean "},
    {"utf-16le", " utf-16 unicode "},
    {"utf-8", " utf8 utf8mb4 "},
};

static const char *usual_name(const char *label) {
    const char *word = arena_format(&call_arena, " %s ", label);
    for (size_t i = 0; i < COUNT(aliases); i++)
        if (strcasestr(aliases[i].labels, word))
            return aliases[i].name;
    return label;
}

static const char *label_at(const char *text) {
    text += strspn(text, " \t\"'");
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                 "0123456789-_");
    return length ? usual_name(arena_slice(&call_arena, text, MIN(length, MAX_LABEL))) : NULL;
}

/* The label in `key=label`, or NULL. */
static const char *label_after(const char *text, const char *key) {
    const char *at = text ? strcasestr(text, key) : NULL;
    if (!at)
        return NULL;
    at += strlen(key);
    at += strspn(at, " \t");
    return *at == '=' ? label_at(at + 1) : NULL;
}

static const char *label_of_meta(struct span body) {
    body.end = body.at + MIN(span_size(body), SEARCHED_BYTES);
    const GumboNode *root = html_parse(body).root, *meta = root;
    const char *label = NULL;
    while (!label && (meta = node_find(meta, root, GUMBO_TAG_META))) {
        const char *charset = node_attribute(meta, "charset");
        if (charset)
            label = label_at(charset);
        else if (node_attribute_is(meta, "http-equiv", "content-type"))
            label = label_after(node_attribute(meta, "content"), "charset");
    }
    return label;
}

static const char *label_of_document(struct span body, bool is_html) {
    /* Text in another charset is all but never valid UTF-8, unless it shifts with escapes. */
    if (scan_byte(body.at, body.end, '\x1b') == body.end && encoding_is_valid_utf8(body))
        return NULL;
    const char *label = is_html ? label_of_meta(body) : NULL;
    const char *tag_end = scan_byte(body.at, body.at + MIN(span_size(body), CHUNK), '>');
    const char *first_tag = arena_slice(&call_arena, body.at, (size_t)(tag_end - body.at));
    if (!label && strncmp(first_tag, "<?xml", strlen("<?xml")) == 0)
        label = label_after(first_tag, "encoding");
    /* A label that could be read as ASCII cannot be right about UTF-16. */
    return label && strncasecmp(label, "utf-", strlen("utf-")) != 0 ? label : NULL;
}

/* wasi-libc's iconv misses the gap in GB 18030 before U+10000, and so garbles emoji. */
static void mend_gb18030(uint32_t *character, const uint32_t *end) {
    enum { FIRST = 0x10000, GAP = 0x2404c };
    for (; character < end; character++)
        *character -= *character >= FIRST + GAP ? GAP : 0;
}

/* By way of UTF-32, since wasi-libc's iconv cannot write UTF-8. */
static struct decoded convert(iconv_t converter, const char *label, struct span body) {
    struct buffer text = {.limit = MAX_HELD_BYTES};
    char *in = (char *)body.at;
    size_t left = span_size(body);
    for (size_t round = 0; left && (round % 16 || !budget_is_spent()); round++) {
        uint32_t wide[CHUNK / sizeof(uint32_t)];
        char *out = (char *)wide;
        size_t room = sizeof wide;
        bool is_damaged = iconv(converter, &in, &left, &out, &room) == SIZE_MAX && errno != E2BIG;
        if (strcasecmp(label, "gb18030") == 0)
            mend_gb18030(wide, (uint32_t *)out);
        encoding_decode(ENCODING_UTF32_LE, (struct span){(char *)wide, out}, false, &text);
        if (is_damaged) {
            span_put(&text, span_of_text("\ufffd"));
            in++;
            left--;
        }
    }
    if (text.failed)
        call_fail_for_memory();
    return (struct decoded){span_of(&text), .is_cut = left > 0};
}

struct decoded charset_decode(struct span body, const char *content_type, bool is_html) {
    static struct buffer text = {.limit = MAX_HELD_BYTES};
    enum encoding marked = encoding_of_mark(body);
    body.at += encoding_mark_size(marked);
    if (encoding_is_wide(marked)) {
        encoding_decode(marked, body, false, &text);
        body = span_of(&text);
    }
    const char *label = NULL, *unknown = NULL;
    for (int source = 0; marked == ENCODING_UTF8 && source < 2; source++) {
        label = source ? label_of_document(body, is_html) : label_after(content_type, "charset");
        if (!label)
            continue;
        if (strcasecmp(label, "utf-8") == 0)
            break;
        iconv_t converter = iconv_open("utf-32le", label);
        if (converter != (iconv_t)-1)
            return convert(converter, label, body);
        unknown = label;
    }
    body = encoding_repair(body, &text);
    if (text.failed)
        call_fail_for_memory();
    return (struct decoded){body, unknown};
}
