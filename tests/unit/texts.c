/* Units, paths, escaping and captured output. */
#include "../checks.h"

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/units.h"
#include "sandbox/capture.h"

#define REFUSED 0xbad

TEST(quantities_are_read_as_people_write_them) {
    static const struct {
        const struct unit_system *system;
        const char *text;
        uint64_t value;
    } rows[] = {
        {&size_units, "512", 512},
        {&size_units, "1.5k", 1536},
        {&size_units, "2 GiB", 2 * GIBIBYTE},
        {&size_units, "64mb", 64 * MEBIBYTE},
        {&size_units, "NONE", UINT64_MAX},
        {&size_units, "1,5G", REFUSED},
        {&size_units, "G", REFUSED},
        {&size_units, "", REFUSED},
        {&size_units, "-1", REFUSED},
        {&size_units, "9999999999T", REFUSED},
        {&size_units, "99999999999999999999999", REFUSED},
        {&size_units, "1e999", REFUSED},
        {&time_units, "2", 2 * SECOND},
        {&time_units, ".25", 250 * MILLISECOND},
        {&time_units, "200ms", 200 * MILLISECOND},
        {&time_units, "1m", 60 * SECOND},
        {&time_units, "1e-3", MILLISECOND},
        {&time_units, "1.2.3", REFUSED},
        {&time_units, "1e", REFUSED},
        {&count_units, "1e9", 1000000000},
        {&count_units, "2.0", 2},
        {&count_units, "2.5", REFUSED},
        {&count_units, "9007199254740993", 9007199254740993},
        {&count_units, "4K", REFUSED},
    };
    EACH_ROW (row, rows) {
        uint64_t value, again;
        if (!units_parse(row->system, row->text, &value))
            value = REFUSED;
        if (value != row->value)
            fail_msg("'%s' gave %llu", row->text, (unsigned long long)value);
        assert_true(units_parse(row->system, units_format(row->system, value).text, &again));
        assert_int_equal(again, value);
    }
}

TEST(paths_are_compared_by_whole_names) {
    SCRATCH_ARENA(arena);
    assert_string_equal(path_below("/a", "/a/b/c"), "b/c");
    assert_string_equal(path_below("/a", "/a"), "");
    assert_string_equal(path_below("/", "/a"), "a");
    assert_null(path_below("/a", "/ab"));
    assert_null(path_below("/a/b", "/a"));
    assert_true(path_compare("/a/z", "/a-b") < 0);
    assert_string_equal(path_tidy(&arena, "//a/./b/../c/"), "/a/c");
    assert_string_equal(path_tidy(&arena, "/../.."), "/");
    assert_string_equal(path_expand_home(&arena, "/h", "~/x"), "/h/x");
    assert_string_equal(path_expand_home(&arena, "/h", "~x"), "~x");
}

TEST(shown_text_holds_no_control_character) {
    SCRATCH_ARENA(arena);
    assert_string_equal(text_printable(&arena, "a\n\033[2J\xc2\x9b é€"),
                        "a\\x0a\\x1b[2J\\xc2\\x9b é€");
    assert_string_equal(text_shell_word(&arena, "/plain-1.txt"), "/plain-1.txt");
    assert_string_equal(text_shell_word(&arena, "a $b"), "'a $b'");
    assert_string_equal(text_shell_word(&arena, "it's\n"), "$'it\\x27s\\x0a'");
}

TEST(a_capture_is_the_same_however_its_bytes_arrive) {
    static const char whole[] = "abcdefghijklmnopqrstuvwxyz0123456789";
    for (size_t limit = 1; limit <= sizeof whole; limit++) {
        for (size_t piece = 1; piece < sizeof whole; piece++) {
            struct capture capture = capture_new(limit);
            for (const char *at = whole; *at; at += strnlen(at, piece))
                capture_add(&capture, at, strnlen(at, piece));
            capture_finish(&capture);
            size_t kept = strnlen(whole, limit), head = limit / 2;
            assert_int_equal(capture.total, strlen(whole));
            assert_int_equal(capture.kept.length, kept);
            assert_true(strncmp(capture.kept.data, whole, head) == 0);
            assert_string_equal(capture.kept.data + head, whole + strlen(whole) - (kept - head));
            buffer_free(&capture.kept);
        }
    }
}

TEST(a_reader_never_goes_past_its_bytes) {
    struct reader reader = {"ab\0cd", 5};
    assert_string_equal(reader_text(&reader), "ab");
    assert_false(reader.failed);
    assert_string_equal(reader_text(&reader), "");
    assert_int_equal(reader_number(&reader), 0);
    assert_true(reader.failed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_are_read_as_people_write_them),
        cmocka_unit_test(paths_are_compared_by_whole_names),
        cmocka_unit_test(shown_text_holds_no_control_character),
        cmocka_unit_test(a_capture_is_the_same_however_its_bytes_arrive),
        cmocka_unit_test(a_reader_never_goes_past_its_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
