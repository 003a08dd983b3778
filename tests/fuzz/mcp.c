/* What every guest prints, any HTTP headers, and a client's stream in the pieces that arrive. */
#include <fcntl.h>

#include "base/file.h"
#include "base/lines.h"
#include "http/headers.h"
#include "idle_sandbox.h"
#include "mcp/transaction.h"
#include "policy/policy.h"
#include "policy/url.h"
#include "tools/json.h"

enum { MAX_LINE = 600 };

static hutch_toolbox *open_toolbox(void) {
    static const char skill[] = "---\nname: s\ndescription: d\nargs:\n- name: a\n  required: true\n"
                                "- name: b\n  default: x\n---\n{{a}} {{b}} $ARGUMENTS\n";
    static const char manifest[] =
        "{\"name\": \"t\", \"description\": \"d\", \"input_schema\": {\"type\": \"object\", "
        "\"properties\": {\"n\": {\"type\": \"integer\", \"x-mcp-header\": \"N\"}}}}";
    if (access("home/.config", F_OK) < 0) {
        REQUIRE(file_make_dirs(AT_FDCWD, "home/.config/hutch/skills/s", 0755));
        REQUIRE(file_make_dirs(AT_FDCWD, "home/.config/hutch/tools/t", 0755));
        write_file("home/.config/hutch/skills/s/SKILL.md", (struct reader){skill, strlen(skill)});
        write_file("home/.config/hutch/tools/t/tool.json",
                   (struct reader){manifest, strlen(manifest)});
        write_file("home/.config/hutch/tools/t/t.wasm", (struct reader){""});
    }
    hutch_toolbox *toolbox;
    hutch_error err;
    REQUIRE(hutch_toolbox_open(&(hutch_policy){0}, &toolbox, &err) == HUTCH_OK);
    return toolbox;
}

static void check_reply(yyjson_val *reply) {
    REQUIRE(yyjson_equals_str(yyjson_obj_get(reply, "jsonrpc"), "2.0"));
    REQUIRE(yyjson_obj_get(reply, "id"));
    REQUIRE(!yyjson_obj_get(reply, "result") != !yyjson_obj_get(reply, "error"));
}

static void answer(struct server *server, struct client *client, struct reader line,
                   const struct labels *labels) {
    SCOPED(transaction_free) struct transaction transaction = {0};
    transaction_begin(&transaction, server, client, line, labels);
    transaction_finish(&transaction);
    REQUIRE(!server->pending && !server->running && !server->users);
    const char *problem, *text = transaction.reply;
    size_t size = transaction.reply_size;
    yyjson_val *asked =
        line.failed ? NULL : json_read(&transaction.arena, line.at, line.left, &problem);
    yyjson_val *id = yyjson_obj_get(asked, "id");
    bool is_request = value_is_id(id) && yyjson_obj_get(asked, "method");
    REQUIRE(text || (asked && !is_request));
    if (!text)
        return;
    REQUIRE(memchr(text, '\n', size) == text + size - 1 && is_json(text, size));
    yyjson_val *reply = json_read(&transaction.arena, text, size, &problem);
    REQUIRE(!is_request || yyjson_equals(id, yyjson_obj_get(reply, "id")));
    if (!yyjson_is_arr(reply))
        check_reply(reply);
    for (size_t i = 0; i < yyjson_arr_size(reply); i++)
        check_reply(yyjson_arr_get(reply, i));
}

/* In place of the HTTP library's. The connection is a list of names and values. */
const char *MHD_lookup_connection_value(struct MHD_Connection *connection,
                                        __attribute__((unused)) enum MHD_ValueKind kind,
                                        const char *key) {
    for (struct reader headers = *(struct reader *)connection; headers.left && !headers.failed;) {
        const char *name = reader_text(&headers), *value = reader_text(&headers);
        if (text_equal(name, key))
            return value;
    }
    return NULL;
}

static struct labels read_headers(struct reader headers, struct arena *arena) {
    struct MHD_Connection *connection = (struct MHD_Connection *)&headers;
    struct host host;
    if (!headers_check(connection, ENDPOINT_PATH, "POST", "dummy-token").status) {
        REQUIRE(strstr(headers_get(connection, "Authorization"), "dummy-token"));
        REQUIRE(url_parse_authority(arena, headers_get(connection, "Host"), &host) ||
                host_is_loopback(&host));
    }
    headers_accept_events(connection);
    return headers_labels(connection, arena);
}

/* The line that must come next, by the plainest reading of the stream. */
static struct reader expected_line(struct reader *stream) {
    while (stream->left) {
        const char *end = memchr(stream->at, '\n', stream->left);
        struct reader line = {stream->at, end ? (size_t)(end - stream->at) : stream->left};
        *stream = (struct reader){line.at + line.left + !!end, stream->left - line.left - !!end};
        line.failed = line.left > MAX_LINE;
        for (size_t i = 0; i < line.left; i++)
            if (line.failed || !line.at[i] || !strchr(" \t\r", line.at[i]))
                return line;
    }
    return (struct reader){0};
}

void fuzz_one(struct reader *input, struct arena *arena) {
    uint8_t transport = next_byte(input);
    idle_sandbox_output = next_part(input, arena);
    struct labels labels = {0};
    if (transport == 'h')
        labels = read_headers(next_part(input, arena), arena);
    SCOPED(buffer_free) struct buffer whole = {.limit = input->left};
    for (struct reader rest = *input; rest.left;) {
        struct reader piece = next_part(&rest, arena);
        buffer_put(&whole, piece.at, piece.left);
    }
    struct server server = {open_toolbox(), .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    struct client client = {.id = 1};
    SCOPED(lines_free) struct lines lines = lines_new(MAX_LINE);
    struct reader stream = bytes_of(&whole);
    while (!lines.ended) {
        struct reader piece = next_part(input, arena);
        if (!piece.left && input->left)
            continue;
        SCOPED(drop_fd) int file = file_of(piece);
        lines_fill(&lines, file);
        for (struct reader line; lines_next(&lines, &line);) {
            struct reader expected = expected_line(&stream);
            REQUIRE(expected.at && line.failed == expected.failed);
            REQUIRE(line.failed || same_bytes(line, expected));
            answer(&server, &client, line, transport == 'h' ? &labels : NULL);
        }
    }
    REQUIRE(!expected_line(&stream).at);
    server_close(&server);
}
