#include "batch/compare.h"

#include <string.h>

#include "base/text.h"

static bool is_space(char letter) {
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

static struct reader without_trailing_space(struct reader text) {
    while (text.left && is_space(text.at[text.left - 1]))
        text.left--;
    return text;
}

/* Takes a line or a word. Past the end, it is empty. */
static struct reader take_piece(enum comparison how, struct reader *text) {
    size_t start = 0;
    while (how == COMPARE_WORDS && start < text->left && is_space(text->at[start]))
        start++;
    size_t end = start;
    while (end < text->left &&
           (how == COMPARE_WORDS ? !is_space(text->at[end]) : text->at[end] != '\n'))
        end++;
    struct reader piece = {text->at + start, end - start};
    end += end < text->left;
    *text = (struct reader){text->at + end, text->left - end};
    return without_trailing_space(piece);
}

static struct reader without_bom(struct reader text) {
    size_t size = text_bom_size(text.at, text.left);
    return (struct reader){text.at + size, text.left - size};
}

static bool is_same(struct reader a, struct reader b) {
    return a.left == b.left && memcmp(a.at, b.at, a.left) == 0;
}

bool compare_output(enum comparison how, struct reader output, struct reader expected) {
    if (how == COMPARE_EXACT)
        return is_same(output, expected);
    output = without_bom(output);
    expected = without_bom(expected);
    while (output.left || expected.left)
        if (!is_same(take_piece(how, &output), take_piece(how, &expected)))
            return false;
    return true;
}
