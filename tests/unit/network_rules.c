/* The network's rules, as pure decisions. Nothing here makes a socket. */
#include "../checks.h"

#include <ctype.h>
#include <stdio.h>

#include "base/scope.h"
#include "base/text.h"
#include "policy/network.h"
#include "policy/upstream.h"
#include "policy/url.h"

#define OWN "203.0.113.200"

struct question {
    const char *allowed, *url; /* The first is a list with spaces between. */
    const char *resolved, *network, *blocked_url;
    bool hides_path;
};

static text_list words_of(struct arena *arena, const char *text) {
    text_list words = {0};
    for (size_t length; text && *(text += strspn(text, " ")); text += length)
        LIST_ADD(arena, &words, arena_slice(arena, text, length = strcspn(text, " ")));
    return words;
}

static struct network_verdict judge(struct arena *arena, struct question asked) {
    struct network_settings settings = {words_of(arena, asked.allowed),
                                        words_of(arena, asked.network),
                                        words_of(arena, asked.blocked_url)};
    struct network_rules rules = network_rules_parse(arena, &settings);
    assert_int_equal(rules.allowed.count, settings.allowed_hosts.count);
    assert_int_equal(rules.networks.count, settings.blocked_networks.count);
    assert_int_equal(rules.urls.count, settings.blocked_urls.count);
    struct url url;
    struct address resolved, own;
    if (url_parse(arena, asked.url, &url))
        fail_msg("%s is not valid", asked.url);
    assert_true(address_parse(OWN, &own) &&
                (!asked.resolved || address_parse(asked.resolved, &resolved)));
    struct network_query query = {url.target, asked.resolved ? &resolved : NULL,
                                  &(address_list){&own, 1, 1}, asked.hides_path ? NULL : url.path};
    return network_judge(&rules, arena, &query);
}

static void expect(struct question asked, bool allowed) {
    SCRATCH_ARENA(arena);
    struct network_verdict verdict = judge(&arena, asked);
    if ((verdict.protocols != 0) != allowed)
        fail_msg("%s under '%s': %s", asked.url, asked.allowed, verdict.reason);
}

TEST(a_pattern_allows_its_scheme_host_and_port) {
    static const struct {
        const char *pattern, *url;
        bool allowed;
    } rows[] = {
        {"", "https://a.test/", false},
        {"a.test", "https://a.test/x", true},
        {"a.test", "http://a.test/", false},
        {"https://a.test/", "https://a.test/", true},
        {"https://a.test", "https://a.test:8443", false},
        {"https://a.test", "https://x.a.test", false},
        {"https://a.test", "http://a.test:443", false},
        {"http://a.test:8383", "http://a.test:8383/p", true},
        {"http://a.test:8383", "http://a.test/", false},
        {"*://a.test:443", "https://a.test", true},
        {"*://a.test:443", "tcp://a.test:443", true},
        {"*://a.test:443", "udp://a.test:443", false},
        {"udp://a.test:443", "udp://a.test:443", true},
        {"udp://a.test:443", "https://a.test", false},
        {"http://*.a.test", "http://x.y.a.test", true},
        {"http://*.a.test", "http://a.test", false},
        {"http://*.a.test", "http://mya.test", false},
        {"http://*.a.test", "http://x.a.test.b.test", false},
        {"http://a.test:4444..5555", "http://a.test:4443", false},
        {"http://a.test:4444..5555", "http://a.test:4444", true},
        {"http://a.test:4444..5555", "http://a.test:5554", true},
        {"http://a.test:4444..5555", "http://a.test:5555", false},
        {"tcp://a.test:60000..65536", "tcp://a.test:65535", true},
        {"*://127.0.0.1/24:63551", "tcp://127.0.0.9:63551", true},
        {"http://10.0.0.0/8", "http://10.1.2.3", true},
        {"http://10.0.0.0/8", "http://11.1.2.3", false},
        {"http://[::1]:8001", "http://[0:0::1]:8001", true},
        {"http://[::1]", "http://[::1]", true},
        {"*://ff00::/8:80", "http://[ff02::1]", true},
        {"http://[2001:db8::]/32", "http://[2001:db8:1::1]", true},
        {"http://::/0", "http://203.0.113.1", false},
        {"mysql://a.test", "mysql://user:pass@a.test", true},
        {"postgres://a.test", "tcp://a.test:5432", true},
        {"ssh://a.test:22", "tcp://a.test:22", true},
        {"HTTP://*.A.test:80", "http://X.a.TEST", true},
        {"tcp://localhost:5432", "tcp://127.0.0.1:5432", true},
        {"tcp://localhost:5432", "tcp://[::1]:5432", true},
        {"tcp://localhost:5432", "tcp://127.0.0.2:5432", false},
        {"tcp://localhost:5432", "tcp://localhost:5433", false},
    };
    EACH_ROW (row, rows)
        expect((struct question){row->pattern, row->url}, row->allowed);
}

TEST(a_pattern_that_is_malformed_or_can_never_match_is_an_error) {
    static const char *const rows[][2] = {
        {"", "1 to 253"},
        {"*", "without a scheme"},
        {"a.test:80", "without a scheme"},
        {"*://*", "no usual port"},
        {"tcp://a.test", "no usual port"},
        {"*://127.0.0.0/24", "no usual port"},
        {"s3://a.test:1", "a scheme is letters"},
        {"insecure:allow-all", "a port is"},
        {"http://a.test/p", "leave out the path"},
        {"http://a*.test", "whole host"},
        {"http://*.*.test", "whole host"},
        {"http://{a,b}.test", "its own"},
        {"http://a.test:65536", "a port is"},
        {"http://a.test:0", "a port is"},
        {"http://a.test:9..1", "no port is in"},
        {"http://a.test:9..9", "no port is in"},
        {"http://self", "never matches"},
        {"http://*.localhost", "never reaches"},
        {"http://*.1.2.3", "write a range"},
        {"http://me:pw@a.test", "user and password"},
        {"http://::1", "brackets"},
        {"http://a..test", "1 to 63"},
        {"http://1.2.3.256", "not valid"},
        {"http://10.0.0.0/33", "only a range"},
        {"http://b\303\274cher.test", "punycode"},
        {"http://a.test\nb", "ASCII"},
    };
    EACH_ROW (row, rows) {
        SCRATCH_ARENA(arena);
        const char *problem = host_rule_parse(&arena, (*row)[0], &(struct host_rule){0});
        if (!problem || !strstr(problem, (*row)[1]))
            fail_msg("'%s': %s", (*row)[0], problem ? problem : "accepted");
    }
}

TEST(a_url_has_one_reading) {
    static const char *const rows[][2] = {
        {"HTTPS://A.Test.:443", "https://a.test/"},
        {"http://b.test:pw@a.test/?q=1#b.test", "http://a.test/"},
        {"http://a.test#@b.test/", "http://a.test/"},
        {"http://%61.test/x/./y/../%7Ez", "http://a.test/x/~z"},
        {"http://a.test/../%2e%2E/x", "http://a.test/x"},
        {"http://a.test/a b|\303\274%", "http://a.test/a%20b%7C%C3%BC%25"},
        {"http://2130706433/", "http://127.0.0.1/"},
        {"http://0x7f.1/", "http://127.0.0.1/"},
        {"http://0177.0.0.1/", "http://127.0.0.1/"},
        {"http://[::FFFF:7f00:1]:080/", "http://127.0.0.1/"},
        {"http://a.test\\@b.test/"},
        {"http://a@b@c.test/"},
        {"http://a.test%00.b.test/"},
        {"http://a.test%2f.b.test/"},
        {"http://a.test/\r\nHost: b.test"},
        {"http://a.\ttest/"},
        {"http://[fe80::1%25lo]/"},
        {"http://a.test:99999/"},
        {"http:///a.test"},
        {"a.test/x://y"},
    };
    EACH_ROW (row, rows) {
        SCRATCH_ARENA(arena);
        struct url url;
        const char *read =
            url_parse(&arena, (*row)[0], &url) ? "refused" : url_format(&arena, &url);
        assert_string_equal(read, (*row)[1] ? (*row)[1] : "refused");
    }
}

TEST(private_addresses_need_an_exact_rule_and_can_be_blocked) {
    static const char *const inner[] = {
        "10.0.0.1",   "172.16.0.1",      "172.31.255.255", "192.168.1.1",     "169.254.169.254",
        "100.64.0.1", "100.127.255.255", "127.0.0.1",      "0.0.0.0",         "::",
        "::1",        "fe80::1",         "fd00:ec2::254",  "::ffff:10.0.0.1", "64:ff9b::a00:1",
    };
    static const char *const outer[] = {"9.255.255.255", "172.32.0.0", "100.128.0.0", "2001:db8::1",
                                        "64:ff9b::cb00:7101"};
    EACH_ROW (address, inner) {
        expect((struct question){"*://*:* *.a.test", "https://x.a.test", *address}, false);
        expect((struct question){"x.a.test", "https://x.a.test", *address}, true);
        expect((struct question){"x.a.test", "https://x.a.test", *address, "PRIVATE"}, false);
    }
    EACH_ROW (address, outer)
        expect((struct question){"*.a.test", "https://x.a.test", *address, "private"}, true);
}

TEST(addresses_are_judged_by_the_rule_that_names_them) {
    static const struct {
        struct question asked;
        bool allowed;
    } rows[] = {
        {{"https://*", "https://a.test", OWN}, false},
        {{"https://*", "https://" OWN}, false},
        {{"https://0.0.0.0/0", "https://10.0.0.1"}, false},
        {{"https://*", "https://x.localhost"}, false},
        {{"https://* https://" OWN, "https://" OWN}, true},
        {{"http://10.0.0.0/8", "http://a.test", "10.0.0.1"}, false},
        {{"http://10.0.0.0/8", "http://10.0.0.1", NULL, "private"}, false},
        {{"http://localhost", "http://localhost", "::1", "private"}, true},
        {{"http://127.0.0.1", "http://127.0.0.1", NULL, "private"}, true},
        {{"http://localhost", "http://localhost", "127.0.0.1", "127.0.0.0/8"}, false},
        {{"a.test", "https://a.test", "::ffff:203.0.113.9", "203.0.113.8/31"}, false},
        {{"a.test", "https://a.test", "203.0.113.10", "203.0.113.8/31"}, true},
    };
    EACH_ROW (row, rows)
        expect(row->asked, row->allowed);
}

TEST(a_blocked_url_covers_each_spelling_of_what_is_under_it) {
    static const struct {
        const char *pattern, *url;
        bool allowed;
    } rows[] = {
        {"https://a.test/admin", "https://a.test/admin", false},
        {"https://a.test/admin", "http://A.test.:8080/ADMIN/x?y", false},
        {"https://a.test/admin", "https://a.test//x/..//%61dmin;v=1", false},
        {"https://a.test/admin", "https://a.test/x%2f..%2fadmin", false},
        {"https://a.test/admin", "https://a.test/%2561dmin", false},
        {"https://a.test/admin", "https://a.test/x\\..\\admin", false},
        {"https://a.test/admin", "https://a.test/administer", true},
        {"https://a.test/admin", "https://a.test/x/admin?/admin", true},
        {"https://a.test/admin", "https://b.test/admin", true},
        {"a.test:8080/admin/*", "https://a.test/admin", true},
        {"a.test:8080/admin/*", "https://a.test:8080/admin", false},
        {"*.a.test", "https://x.a.test/", false},
        {"*/*.env", "https://b.test/x/prod.env", false},
        {"http://localhost:8080/dashboard", "http://127.1:8080/dashboard", false},
        {"http://127.0.0.1/dashboard", "http://[::1]/dashboard", false},
    };
    const char *all = "*://*:* *://localhost:*";
    EACH_ROW (row, rows) {
        expect((struct question){all, row->url}, true);
        expect((struct question){all, row->url, .blocked_url = row->pattern}, row->allowed);
    }
    SCRATCH_ARENA(arena);
    struct question unseen = {all, "tcp://a.test:443", .blocked_url = "a.test/x", true};
    assert_int_equal(judge(&arena, unseen).protocols, PROTOCOL_HTTP | PROTOCOL_TLS);
}

TEST(a_blocked_url_closes_udp_to_its_host_since_that_may_carry_http_3) {
    struct question asked = {"udp://*:*", "udp://a.test:443", .blocked_url = "a.test/x", true};
    expect(asked, false);
    asked.blocked_url = "a.test:8443/x";
    expect(asked, true);
}

TEST(the_hosts_proxy_is_chosen_as_curl_would) {
    static const struct {
        const char *url, *proxy;
        char *env[3];
    } rows[] = {
        {"https://a.test", "s", {"http_proxy=p", "HTTPS_PROXY=s"}},
        {"http://a.test", "p", {"http_proxy=p", "HTTP_PROXY=q"}},
        {"tcp://a.test:22", NULL, {"https_proxy=s"}},
        {"tcp://a.test:22", "a", {"ALL_PROXY=a"}},
        {"https://localhost", NULL, {"https_proxy=s"}},
        {"https://x.a.test", NULL, {"https_proxy=s", "no_proxy=b.test, A.test"}},
        {"https://xa.test", "s", {"https_proxy=s", "no_proxy=.a.test"}},
        {"https://a.test", "s", {"https_proxy=s", "no_proxy=a.test:8443"}},
        {"https://10.1.1.1", NULL, {"https_proxy=s", "NO_PROXY=10.0.0.0/8"}},
        {"https://a.test", NULL, {"https_proxy=s", "no_proxy=*"}},
    };
    EACH_ROW (row, rows) {
        SCRATCH_ARENA(arena);
        struct url url;
        assert_null(url_parse(&arena, row->url, &url));
        const char *proxy = upstream_proxy_for(&url.target, row->env);
        assert_string_equal(proxy ? proxy : "direct", row->proxy ? row->proxy : "direct");
    }
}

/* Properties, over texts that are put together from a fixed seed. */

enum { ROUNDS = 20000 };

static uint32_t draw(uint32_t below) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33) % below;
}

#define ONE_OF(...) (((const char *[]){__VA_ARGS__})[draw(COUNT(((const char *[]){__VA_ARGS__})))])

static const char *any_url(struct arena *arena) {
    return arena_format(arena, "%s://%s:%s/%s", ONE_OF("http", "https", "tcp", "udp"),
                        ONE_OF("a.test", "x.a.test", "xa.test", "localhost", "127.0.0.1", "[::1]",
                               "10.0.0.1", "203.0.113.1", OWN, "[2001:db8::1]"),
                        ONE_OF("80", "443", "22"), ONE_OF("", "admin", "x/admin"));
}

static const char *any_pattern(struct arena *arena) {
    return arena_format(arena, "%s://%s:%s", ONE_OF("http", "https", "tcp", "udp", "*"),
                        ONE_OF("*", "*.a.test", "*.test", "a.test", "localhost", "10.0.0.0/8",
                               "127.0.0.1", "[::1]", "0.0.0.0/0", "2001:db8::/32"),
                        ONE_OF("80", "443", "*", "1..443"));
}

static const char *in_mixed_case(struct arena *arena, const char *text) {
    char *copy = (char *)arena_text(arena, text);
    for (char *at = copy; *at; at++)
        *at = (char)(draw(2) ? toupper(*at) : *at);
    return copy;
}

TEST(allowing_only_widens_blocking_only_narrows_and_case_never_matters) {
    size_t allowed_count = 0;
    for (int round = 0; round < ROUNDS; round++) {
        SCRATCH_ARENA(arena);
        struct question asked = {any_pattern(&arena), any_url(&arena)}, changed = asked;
        bool allowed = judge(&arena, asked).protocols;
        allowed_count += allowed;
        expect((struct question){in_mixed_case(&arena, asked.allowed),
                                 in_mixed_case(&arena, asked.url)},
               allowed);
        if (allowed) {
            changed.allowed = arena_format(&arena, "%s %s", any_pattern(&arena), asked.allowed);
        } else {
            changed.network = ONE_OF("private", "10.0.0.0/8", "::/0");
            changed.blocked_url = ONE_OF("a.test/admin", "*.test", "localhost");
        }
        expect(changed, allowed);
    }
    assert_in_range(allowed_count, ROUNDS / 50, ROUNDS / 2);
}

TEST(a_remedy_allows_its_target_and_no_other_host_or_port) {
    for (int round = 0; round < ROUNDS; round++) {
        SCRATCH_ARENA(arena);
        struct question asked = {any_pattern(&arena), any_url(&arena),
                                 ONE_OF(NULL, "10.0.0.1", OWN)};
        struct network_verdict verdict = judge(&arena, asked);
        if (verdict.protocols)
            continue;
        struct url url, other;
        const char *other_text = any_url(&arena);
        assert_true(!url_parse(&arena, asked.url, &url) && !url_parse(&arena, other_text, &other));
        asked.allowed = target_pattern(&arena, &url.target);
        assert_non_null(strstr(verdict.remedy, asked.allowed));
        expect(asked, true);
        const struct host *first = &url.target.host, *second = &other.target.host;
        if (url.target.port != other.target.port ||
            !(text_equal(host_format(&arena, first), host_format(&arena, second)) ||
              (host_is_loopback(first) && host_is_loopback(second))))
            expect((struct question){asked.allowed, other_text}, false);
    }
}

TEST(a_url_that_was_read_reads_the_same_when_written_out) {
    size_t read_count = 0;
    for (int round = 0; round < ROUNDS * 5; round++) {
        SCRATCH_ARENA(arena);
        const char *text = ONE_OF("http://", "HTTPS://", "");
        for (uint32_t parts = draw(8) + 1; parts; parts--)
            text = arena_format(&arena, "%s%s", text,
                                ONE_OF("a", ".test", ".", "..", "/", "\\", ":", "80", "@", "%2e",
                                       "%2F", "%", "%00", "[", "::1", "]", "?", "#", "*", " ",
                                       "0x7f", "\377", ";"));
        struct url url, again;
        struct url_block block;
        host_rule_parse(&arena, text, &(struct host_rule){0});
        if (url_parse(&arena, text, &url))
            continue;
        read_count++;
        const char *written = url_format(&arena, &url);
        if (url_parse(&arena, written, &again) || !target_equal(&url.target, &again.target) ||
            !text_equal(url.path, again.path))
            fail_msg("%s was written as %s", text, written);
        if (!url_block_parse(&arena, written, &block) &&
            !(url_block_has_host(&block, &url.target) && url_block_has_path(&block, url.path)))
            fail_msg("%s does not block itself", written);
    }
    assert_true(read_count > ROUNDS / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pattern_allows_its_scheme_host_and_port),
        cmocka_unit_test(a_pattern_that_is_malformed_or_can_never_match_is_an_error),
        cmocka_unit_test(a_url_has_one_reading),
        cmocka_unit_test(private_addresses_need_an_exact_rule_and_can_be_blocked),
        cmocka_unit_test(addresses_are_judged_by_the_rule_that_names_them),
        cmocka_unit_test(a_blocked_url_covers_each_spelling_of_what_is_under_it),
        cmocka_unit_test(a_blocked_url_closes_udp_to_its_host_since_that_may_carry_http_3),
        cmocka_unit_test(the_hosts_proxy_is_chosen_as_curl_would),
        cmocka_unit_test(allowing_only_widens_blocking_only_narrows_and_case_never_matters),
        cmocka_unit_test(a_remedy_allows_its_target_and_no_other_host_or_port),
        cmocka_unit_test(a_url_that_was_read_reads_the_same_when_written_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
