/* What crosses the gate: a name's lookup, a TLS hello, HTTP both ways, and a worker's request. */
#include <arpa/nameser.h>
#include <llhttp.h>
#include <resolv.h>

#include "base/file.h"
#include "fuzz.h"
#include "gate/client_hello.h"
#include "gate/frames.h"
#include "gate/ledger.h"
#include "gate/libcurl.h"
#include "gate/plain_http.h"
#include "gate/rules.h"
#include "gate/spelling.h"
#include "gate/web_request.h"
#include "jail/init/init.h"
#include "jail/init/names.h"

#define SECRET "s3cr+t/&Va=lue_9"
#define SECRETS_HOST "api.a.test"
#define LARGE {.limit = 1 << 24}

struct gate gate = {.jail = -1, .closing = -1, .audit.fd = -1};

void *must_resize(void *items, size_t count, size_t item_size) {
    return reallocarray(items, count, item_size);
}

static void start_gate(void) {
    static const char *hosts[] = {"*://*.a.test:*"}, *blocked[] = {"*.a.test/admin"},
                      *secrets[] = {"KEY@https://" SECRETS_HOST};
    static struct network_rules rules;
    if (rules.secrets.count)
        return;
    rules = rules_start(&(struct network_settings){{hosts, 1}, {0}, {blocked, 1}, {secrets, 1}});
    REQUIRE(rules.allowed.count == 2 && rules.urls.count == 1);
    REQUIRE(vault_add(rules.secrets.at, SECRET) && mask_add("lue_9-overlaps"));
}

static bool holds(struct reader bytes, const char *text) {
    return memmem(bytes.at, bytes.left, text, strlen(text));
}

/* The near end of a stream that holds `bytes`. */
static int socket_of(struct reader bytes, int *far_end) {
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    REQUIRE(file_write_all(ends[1], bytes.at, bytes.left) && shutdown(ends[1], SHUT_WR) == 0);
    *far_end = ends[1];
    return ends[0];
}

static void check_lookup(struct reader query, struct arena *arena) {
    SCOPED(buffer_free) struct buffer framed = LARGE;
    buffer_put(&framed, &(uint16_t){htons((uint16_t)query.left)}, sizeof(uint16_t));
    buffer_put(&framed, query.at, query.left);
    SCOPED(drop_fd) int guest = -1;
    SCOPED(drop_fd) int server = socket_of(bytes_of(&framed), &guest);
    if (!names_serve_stream(server))
        return;
    unsigned char answer[2 * NS_PACKETSZ];
    ssize_t size = read(guest, answer, sizeof answer) - NS_INT16SZ;
    ns_msg message;
    ns_rr record;
    REQUIRE(size == ns_get16(answer) && !ns_initparse(answer + NS_INT16SZ, (int)size, &message));
    REQUIRE(ns_msg_id(message) == ns_get16((const unsigned char *)query.at));
    if (!ns_msg_count(message, ns_s_an))
        return;
    REQUIRE(!ns_parserr(&message, ns_s_an, 0, &record) && ns_rr_rdlen(record) == NS_INADDRSZ);
    struct address address = address_of_v4((uint32_t)ns_get32(ns_rr_rdata(record)));
    struct host host = names_host_at(&address);
    REQUIRE(host_is_loopback(&host) || !strcasecmp(host_format(arena, &host), ns_rr_name(record)));
}

/* However the hello is cut into packets, the name is the same. */
static void check_hello(struct reader hello, size_t cut, struct arena *arena) {
    struct host name, early_name, again;
    enum hello whole = client_hello_read(hello.at, hello.left, &name);
    enum hello early = client_hello_read(hello.at, hello.left * cut / 256, &early_name);
    REQUIRE(early == HELLO_INCOMPLETE || early == whole);
    REQUIRE(early != HELLO_NAMED || text_equal(early_name.name, name.name));
    if (whole != HELLO_NAMED)
        return;
    const char *text = host_format(arena, &name);
    REQUIRE(!host_parse(text, strlen(text), &again) && text_equal(again.name, name.name));
}

static void check_masking(struct reader *input, struct arena *arena) {
    SCOPED(masker_free) struct masker masker = {0};
    SCOPED(buffer_free) struct buffer whole = LARGE, in_pieces = LARGE;
    while (input->left) {
        struct reader piece = next_part(input, arena);
        struct reader masked = masker_take(&masker, piece.at, piece.left, !input->left);
        buffer_put(&whole, piece.at, piece.left);
        buffer_put(&in_pieces, masked.at, masked.left);
    }
    mask_text(whole.data, whole.length);
    REQUIRE(same_bytes(bytes_of(&whole), bytes_of(&in_pieces)));
    for (size_t i = 0; i < whole.length; i++)
        REQUIRE(!spelling_measure(SECRET, whole.data + i, whole.length - i));
}

/* A strict peer, to read what the gate has written. */
struct peer {
    llhttp_t parser;
    struct buffer target, headers;
    bool may_see_secret;
};

static void peer_free(struct peer *peer) {
    buffer_free(&peer->target);
    buffer_free(&peer->headers);
}

#define COLLECTOR(member)                                                                          \
    static int collect_##member(llhttp_t *parser, const char *text, size_t size) {                 \
        buffer_put(&((struct peer *)parser)->member, text, size);                                  \
        return 0;                                                                                  \
    }
COLLECTOR(target)
COLLECTOR(headers)

static int end_header_part(llhttp_t *parser) {
    return collect_headers(parser, "", 1);
}

static int judge_request(llhttp_t *parser) {
    struct peer *server = (struct peer *)parser;
    SCRATCH_ARENA(arena);
    struct reader headers = bytes_of(&server->headers);
    struct network_query query = {.target = {PROTOCOL_TLS, .port = 443}};
    REQUIRE(text_equal(reader_text(&headers), "Host"));
    REQUIRE(!url_parse_authority(&arena, reader_text(&headers), &query.target.host));
    while (headers.left) {
        REQUIRE(strcasecmp(reader_text(&headers), "host") != 0);
        REQUIRE(!strstr(reader_text(&headers), SECRET) ||
                (server->may_see_secret && text_equal(query.target.host.name, SECRETS_HOST)));
    }
    buffer_put_text(&server->target, "");
    const char *path = server->target.data + strcspn(server->target.data, "/*");
    path = text_starts(server->target.data, "http://") ? strchr(path + 2, '/') : path;
    query.path = arena_slice(&arena, path, strcspn(path, "?"));
    REQUIRE(rules_judge(&arena, &query).protocols);
    parser->upgrade = false;
    return 0;
}

static int begin_message(llhttp_t *parser) {
    struct peer *peer = (struct peer *)parser;
    peer->target.length = peer->headers.length = 0;
    return 0;
}

static void serve(struct reader requests, bool may_see_secret) {
    static const llhttp_settings_t callbacks = {
        .on_message_begin = begin_message,
        .on_url = collect_target,
        .on_header_field = collect_headers,
        .on_header_field_complete = end_header_part,
        .on_header_value = collect_headers,
        .on_header_value_complete = end_header_part,
        .on_headers_complete = judge_request,
    };
    SCOPED(peer_free) struct peer server = {{0}, LARGE, LARGE, may_see_secret};
    llhttp_init(&server.parser, HTTP_REQUEST, &callbacks);
    llhttp_errno_t error = llhttp_execute(&server.parser, requests.at, requests.left);
    REQUIRE(error == HPE_OK);
}

static void look_for_secret(struct reader responses) {
    static const llhttp_settings_t callbacks = {.on_message_begin = begin_message,
                                                .on_body = collect_headers};
    SCOPED(peer_free) struct peer guest = {{0}, LARGE, LARGE};
    llhttp_init(&guest.parser, HTTP_RESPONSE, &callbacks);
    llhttp_execute(&guest.parser, responses.at, responses.left);
    REQUIRE(!holds(responses, SECRET) && !holds(bytes_of(&guest.headers), SECRET));
}

/* A part that starts with "<" is the server's, and any other the guest's. */
static void check_conversation(struct passage *passage, struct reader *input, struct arena *arena) {
    uint8_t way = next_byte(input);
    bool has_secret = way & 1, knows_secret = holds(*input, "s3cr");
    struct route route = {
        {has_secret ? PROTOCOL_TLS : PROTOCOL_HTTP, {"www.a.test"}, .port = has_secret ? 443 : 80}};
    if (has_secret)
        route.target.host = (struct host){SECRETS_HOST};
    struct server server = {-1, way & 2 && !has_secret ? "Proxy-Authorization: a\r\n" : NULL};
    struct plain_http *http = plain_http_new(
        passage, &server, (struct recipient){route.target.protocols, &route, &route.target.host});
    SCOPED(buffer_free) struct buffer for_server = LARGE, for_guest = LARGE, frames = LARGE;
    for (bool goes_on = true; goes_on && input->left;) {
        bool is_response = next_byte(input) == '<';
        struct reader part = next_part(input, arena);
        bool is_websocket = plain_http_unchecked_size(http, true) == UINT64_MAX;
        plain_http_could_begin(part.at, part.left);
        goes_on = is_response ? plain_http_check_responses(http, part.at, part.left, &for_guest)
                              : plain_http_check_requests(http, part.at, part.left,
                                                          is_websocket ? &frames : &for_server);
        goes_on &= part.left > 0;
    }
    plain_http_free(http);
    if (!knows_secret)
        serve(bytes_of(&for_server), has_secret);
    if (has_secret)
        look_for_secret(bytes_of(&for_guest));
}

/* Appends the data frames' payload, as far as the frames are whole. */
static void unframe(struct reader frames, struct buffer *into) {
    while (frames.left >= 2) {
        uint8_t first = next_byte(&frames);
        uint64_t size = next_byte(&frames);
        int size_bytes = size < 126 ? 0 : size == 126 ? 2 : 8;
        for (int i = 0; i < size_bytes; i++)
            size = (i ? size << 8 : 0) | next_byte(&frames);
        if (frames.failed || size > frames.left)
            return;
        if (!(first & 0x08)) {
            buffer_put(into, frames.at, size);
            buffer_put(into, "\n", first >> 7);
        }
        frames = (struct reader){frames.at + size, frames.left - size};
    }
}

/* The guest gets the server's messages, masked, wherever frames and packets end. */
static void check_frames(struct reader *input, struct arena *arena) {
    SCOPED(frames_free) struct frames frames = {0};
    SCOPED(buffer_free) struct buffer sent = LARGE, passed = LARGE, expected = LARGE, got = LARGE;
    while (input->left) {
        struct reader piece = next_part(input, arena);
        buffer_put(&sent, piece.at, piece.left);
        if (!frames_mask(&frames, piece.at, piece.left, &passed))
            return;
    }
    unframe(bytes_of(&sent), &expected);
    unframe(bytes_of(&passed), &got);
    mask_text(expected.data, expected.length);
    size_t held = frames.masked.length + frames.message.bytes.length - frames.message.given;
    REQUIRE(got.length + held >= expected.length);
    REQUIRE(got.length <= expected.length);
    expected.length = got.length;
    REQUIRE(same_bytes(bytes_of(&got), bytes_of(&expected)));
}

static void check_worker(struct passage *passage, struct reader *input, struct arena *arena) {
    SCOPED(drop_fd) int worker = -1;
    SCOPED(drop_fd) int socket = socket_of(next_part(input, arena), &worker);
    SCOPED(web_request_release) struct web_request request = {0};
    REQUIRE(!libcurl_load(passage));
    int error = web_request_read(passage, arena, socket, &request);
    struct target first = request.url.target;
    while (!error) {
        REQUIRE(!strpbrk(request.method, " \r\n"));
        REQUIRE(!strpbrk(web_request_url(arena, &request), " \r\n"));
        FOR_EACH (header, request.headers) {
            REQUIRE(!strpbrk(header->name, ": \r\n") && !strpbrk(header->value, "\r\n"));
            REQUIRE(strcasecmp(header->name, "host") != 0);
            REQUIRE(strcasecmp(header->name, "authorization") != 0 ||
                    target_equal(&first, &request.url.target));
        }
        if (!input->left)
            return;
        unsigned status = 300 + next_byte(input) % 16;
        error = web_request_redirect(passage, arena, &request, status, next_text(input, arena));
    }
    REQUIRE(*passage->problem);
}

void fuzz_one(struct reader *input, struct arena *arena) {
    start_gate();
    struct passage passage;
    ledger_begin(&passage, 1);
    uint8_t kind = next_byte(input);
    if (kind == 'd') {
        check_lookup(*input, arena);
    } else if (kind == 't') {
        size_t cut = next_byte(input);
        check_hello(*input, cut, arena);
    } else if (kind == 'm') {
        check_masking(input, arena);
    } else if (kind == 'f') {
        check_frames(input, arena);
    } else if (kind == 'w') {
        check_worker(&passage, input, arena);
    } else {
        check_conversation(&passage, input, arena);
    }
    ledger_end(&passage);
    free(ledger_settle(1, 0).data);
}
