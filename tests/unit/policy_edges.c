/* The policy at its edges: odd values, odd paths, and no memory. Nothing here does any I/O. */
#include "../checks.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/scope.h"
#include "base/text.h"
#include "policy/policy_json.h"
#include "policy/settings.h"
#include "policy/upstream.h"
#include "policy/url.h"
#include "policy/view.h"

static size_t allocations_left = SIZE_MAX;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size);
void *__wrap_malloc(size_t size), *__wrap_calloc(size_t count, size_t size);

void *__wrap_malloc(size_t size) {
    return allocations_left && allocations_left-- ? __real_malloc(size) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
    return allocations_left && allocations_left-- ? __real_calloc(count, size) : NULL;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void drop_policy(hutch_policy **policy) {
    hutch_policy_free(*policy);
}

#define POLICY(name) SCOPED(drop_policy) hutch_policy *name = hutch_policy_new()

/* `expected` is a part of the message, or NULL for a success. */
static void expect(const char *given, hutch_status status, const hutch_error *error,
                   const char *expected) {
    if (expected ? status == HUTCH_OK || !strstr(error->message, expected) : status != HUTCH_OK)
        fail_msg("%.200s: %s", given, status == HUTCH_OK ? "it was taken" : error->message);
}

static const char *repeated(struct arena *arena, const char *text, size_t count) {
    char *all = arena_take(arena, strlen(text) * count + 1), *end = all;
    while (count--)
        end = stpcpy(end, text);
    return all;
}

TEST(an_odd_value_is_taken_or_gets_advice) {
    SCRATCH_ARENA(arena);
    const struct {
        const char *key, *value, *advice;
    } rows[] = {
        {"map_dirs", "::/a", "write HOST::GUEST"},
        {"map_dirs", "a::/a::RW", NULL},
        {"map_dirs", "a::/a::rx", "only ::ro or ::rw"},
        {"map_dirs", "a::/b/..", "use work_dir"},
        {"max_stack", "deep", "a bare number is bytes)"},
        {"max_stack", "1K", "the least is 4K"},
        {"max_stack", "2G", "the most is 1G"},
        {"max_stack", "none", NULL},
        {"fuel", "1E+3", NULL},
        {"fuel", "18446744073709551616", "a whole number"},
        {"fuel", "1e1000", "a whole number"},
        {"timeout", "0.00000000000000000000000000000000001", "a time such as"},
        {"allow_process_spawn", " False ", NULL},
        {"allow_process_spawn", "no", "true or false"},
        {"enforcer", "jail", "subprocess, seatbelt"},
        {"env", "", "write NAME=VALUE"},
        {"env", "=value", "write NAME=VALUE"},
        {"preload", "my_größe.v2", NULL},
        {"preload", " ", "write one name"},
        {"preload", ".near", "write one name"},
        {"work_dir", "", "the path is empty"},
        {"work_dir", repeated(&arena, "a", PATH_MAX - 1), NULL},
        {"work_dir", repeated(&arena, "a", PATH_MAX), "the path is too long"},
        {"publish", "80:8080", NULL},
        {"publish", "80:web", "each from 1 to 65535"},
        {"publish", "6553600", "each from 1 to 65535"},
        {"secrets", "@https://a.test", "write NAME@PATTERN"},
        {"secrets", "KEY@https://a..test", "1 to 63 characters"},
        {"block_networks", repeated(&arena, "1", 46), "write private"},
        {"block_urls", "a.test/to/https://b.test", NULL},
        {"block_urls", "a.test/page?secret", "leave out the query"},
        {"allowed_outbound_hosts", "://a.test", "a scheme is letters"},
        {"allowed_outbound_hosts", repeated(&arena, "a", 63), NULL},
        {"allowed_outbound_hosts", repeated(&arena, "a", 64), "1 to 63 characters"},
        {"allowed_outbound_hosts", repeated(&arena, "a.", 127), NULL},
        {"allowed_outbound_hosts", repeated(&arena, "a.", 128), "1 to 253 characters"},
    };
    EACH_ROW (row, rows) {
        POLICY(policy);
        hutch_error error;
        expect(row->value, hutch_policy_set(policy, row->key, row->value, &error), &error,
               row->advice);
        assert_int_equal(policy_gives(policy, row->key), !row->advice);
        assert_false(policy_gives(policy, "no such key"));
    }
}

TEST(a_json_value_of_the_wrong_kind_is_named) {
    static const struct {
        const char *json, *advice;
    } rows[] = {
        {"{\"allow_process_spawn\": true}", NULL},
        {"{\"allow_process_spawn\": []}", "takes true or false"},
        {"{\"timeout\": null}", "takes a number, a string with a unit"},
        {"{\"work_dir\": 1}", "work_dir takes a string"},
        {"{\"work_dir\": \"a\\u0000b\"}", "cannot hold a NUL"},
        {"{\"work_dir\\u0000\": \"a\"}", "\\u0000"},
        {"{\"env\": {\"A\": 1}}", NULL},
        {"{\"env\": {\"A\": null}}", "its value a string"},
        {"{\"env\": {\"A=B\": \"c\"}}", "a name without '='"},
        {"{\"env\": {\"A\\u0000\": \"c\"}}", "a name without '='"},
    };
    EACH_ROW (row, rows) {
        POLICY(policy);
        hutch_error error;
        expect(row->json, hutch_policy_load_json(policy, row->json, strlen(row->json), &error),
               &error, row->advice);
    }
}

TEST(a_policy_and_its_lists_have_a_greatest_size) {
    SCRATCH_ARENA(arena);
    POLICY(policy);
    hutch_error error;
    const char *json = arena_format(&arena, "{}%s", repeated(&arena, " ", POLICY_MAX_SIZE));
    assert_int_equal(hutch_policy_load_json(policy, json, POLICY_MAX_SIZE, &error), HUTCH_OK);
    assert_int_equal(hutch_policy_load_json(policy, json, POLICY_MAX_SIZE + 1, &error),
                     HUTCH_LIMIT);
    while (hutch_policy_set(policy, "hide", "a", &error) == HUTCH_OK)
        continue;
    assert_int_equal(policy->hide.count, 4096);
    assert_non_null(strstr(error.message, "at most 4096"));
}

TEST(each_setting_of_a_call_is_a_limit_or_a_list) {
    const struct setting *setting;
    for (size_t i = 0; (setting = setting_at(i)); i++)
        assert_true(!setting->shown.per_call || setting_is_limit(setting) ||
                    setting->shown.repeats);
}

TEST(without_memory_a_policy_is_whole_or_missing) {
    static const char json[] = "{\"hide\": [\"a\"], \"work_dir\": \"b\"}";
    bool is_whole = false;
    for (size_t allowed = 0; !is_whole; allowed++) {
        hutch_error error;
        allocations_left = allowed;
        POLICY(policy);
        bool is_loaded =
            policy && hutch_policy_load_json(policy, json, strlen(json), &error) == HUTCH_OK;
        SCOPED(drop_policy) hutch_policy *copy = is_loaded ? policy_copy(policy) : NULL;
        allocations_left = SIZE_MAX;
        is_whole = copy;
        assert_true(!copy || (list_has(&copy->hide, "a") && text_equal(copy->work_dir, "b")));
        assert_true(allowed > 0 || !copy);
    }
}

TEST(without_memory_a_url_is_refused_and_a_block_only_widens) {
    for (size_t room = 0; room < 400; room += 8) {
        for (size_t allowed = 0; allowed < 20; allowed++) {
            _Alignas(max_align_t) char first[400], second[400];
            SCOPED(arena_free) struct arena for_url = {.next = first, .left = room};
            SCOPED(arena_free) struct arena for_block = {.next = second, .left = room};
            struct url url;
            struct url_block block;
            allocations_left = allowed;
            const char *bad_url = url_parse(&for_url, "https://a.test/%79", &url);
            allocations_left = 0;
            const char *bad_block = url_block_parse(&for_block, "a.test/x/y", &block);
            allocations_left = SIZE_MAX;
            assert_true(bad_url || text_equal(url.path, "/y"));
            assert_true(bad_block || url_block_has_path(&block, "/x/y/z"));
        }
    }
    SCRATCH_ARENA(arena);
    struct url_block block = {.path = "/x"};
    for (size_t length = 3000; length <= 5000; length += 2000) {
        const char *path = repeated(&arena, "/y", length / 2);
        assert_false(url_block_has_path(&block, path));
        allocations_left = 0;
        bool is_blocked = url_block_has_path(&block, path);
        allocations_left = SIZE_MAX;
        assert_true(is_blocked);
    }
}

TEST(an_odd_url_is_read_or_refused) {
    SCRATCH_ARENA(arena);
    const char *longest =
        arena_format(&arena, "http://a/%s", repeated(&arena, "x", MAX_URL_LENGTH - 9));
    struct url url;
    assert_null(url_parse(&arena, longest, &url));
    assert_non_null(url_parse(&arena, arena_format(&arena, "%sx", longest), &url));
    assert_non_null(url_parse(&arena, "http://a.test/\x7f", &url));
    assert_non_null(url_parse(&arena, "tcp://a.test", &url));
    assert_null(url_parse(&arena, "tcp://a.test:7", &url));
    struct host host;
    assert_non_null(host_parse("a\0.test", 7, &host));
}

TEST(a_path_that_passes_through_a_block_is_blocked) {
    SCRATCH_ARENA(arena);
    struct url_block block;
    assert_null(url_block_parse(&arena, "localhost/../other/../admin", &block));
    assert_true(url_block_has_path(&block, "/admin/..;/public"));
    assert_false(url_block_has_path(&block, "/other/..;/public"));
    assert_false(url_block_has_path(&block, repeated(&arena, "/a/..", 32)));
    assert_true(url_block_has_path(&block, repeated(&arena, "/a/..", 33)));
    struct url url;
    assert_null(url_parse(&arena, "http://app.localhost", &url));
    assert_false(url_block_has_host(&block, &url.target));
}

static unsigned protocols_for(const char *allowed, const char *network, const char *blocked_url,
                              const char *address, const char *text) {
    SCRATCH_ARENA(arena);
    struct network_settings settings = {
        {&allowed, 1}, {&network, !!network}, {&blocked_url, !!blocked_url}};
    struct network_rules rules = network_rules_parse(&arena, &settings);
    struct url url;
    struct address resolved;
    assert_null(url_parse(&arena, text, &url));
    assert_true(address_parse(address, &resolved));
    return network_judge(&rules, &arena, &(struct network_query){url.target, &resolved}).protocols;
}

TEST(rules_hold_where_little_is_known) {
    assert_true(protocols_for("https://*", NULL, NULL, "203.0.113.1", "https://a.test"));
    assert_true(
        protocols_for("http://localhost", "private", NULL, "127.0.0.1", "http://localhost"));
    assert_false(
        protocols_for("http://localhost", "private", NULL, "10.0.0.1", "http://localhost"));

    SCRATCH_ARENA(arena);
    const char *datagrams = "udp://a.test:443", *page = "a.test/page";
    struct network_rules mixed =
        network_rules_parse(&arena, &(struct network_settings){{&datagrams, 1}, {0}, {&page, 1}});
    struct network_query either = {{PROTOCOL_TCP | PROTOCOL_UDP, {"a.test"}, 443}};
    assert_false(network_judge(&mixed, &arena, &either).protocols);
    mixed.urls.count = 0;
    assert_int_equal(network_judge(&mixed, &arena, &either).protocols, PROTOCOL_UDP);

    const char *bad = "a@?";
    text_list list = {&bad, 1};
    struct network_rules rules =
        network_rules_parse(&arena, &(struct network_settings){list, list, list, list});
    assert_int_equal(
        rules.allowed.count + rules.networks.count + rules.urls.count + rules.secrets.count, 0);

    struct sockaddr_in6 cut = {.sin6_family = AF_INET6};
    struct address address;
    uint16_t port;
    assert_true(address_from_socket(&cut, 24, &address, &port));
    assert_false(address_from_socket(&cut, 23, &address, &port));
}

TEST(odd_proxy_variables_exempt_nothing) {
    SCRATCH_ARENA(arena);
    struct url url;
    assert_null(url_parse(&arena, "https://a.test", &url));
    char *env[] = {"https_proxy_user=x", "https_proxy=", "all_proxy=http://p.test",
                   "no_proxy=a..test,10.0.0.0/8", NULL};
    assert_string_equal(upstream_proxy_for(&url.target, env), "http://p.test");
    env[3] = "no_proxy=a..test,a.test";
    assert_null(upstream_proxy_for(&url.target, env));
}

TEST(a_path_is_allowed_if_any_grant_allows_it) {
    SCRATCH_ARENA(arena);
    struct grant grants[] = {
        {"/a", "/a", "wide", .type = S_IFDIR, .writable = true},
        {"/a/b", "/a/b", "narrow", .type = S_IFDIR},
        {"/s", "/s", "socket", .type = S_IFSOCK},
    };
    struct view view = {.grants = {grants, COUNT(grants)}};
    assert_true(view_judge(&view, &arena, "/a/b/c", S_IFREG, true).allowed);
    assert_true(view_judge(&view, &arena, "/s", S_IFSOCK, true).allowed);
    assert_false(view_judge(&view, &arena, "/a/s", S_IFSOCK, true).allowed);
    assert_true(view_judge(&view, &arena, "/proc/stat", S_IFREG, false).allowed);
    assert_false(view_judge(&view, &arena, "/proc/stat", S_IFREG, true).allowed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_odd_value_is_taken_or_gets_advice),
        cmocka_unit_test(a_json_value_of_the_wrong_kind_is_named),
        cmocka_unit_test(a_policy_and_its_lists_have_a_greatest_size),
        cmocka_unit_test(each_setting_of_a_call_is_a_limit_or_a_list),
        cmocka_unit_test(without_memory_a_policy_is_whole_or_missing),
        cmocka_unit_test(without_memory_a_url_is_refused_and_a_block_only_widens),
        cmocka_unit_test(an_odd_url_is_read_or_refused),
        cmocka_unit_test(a_path_that_passes_through_a_block_is_blocked),
        cmocka_unit_test(rules_hold_where_little_is_known),
        cmocka_unit_test(odd_proxy_variables_exempt_nothing),
        cmocka_unit_test(a_path_is_allowed_if_any_grant_allows_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
