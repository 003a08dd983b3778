/* The man pages, from the tables of commands and settings. */
#include <stdio.h>

#include "cli/help.h"

/* Prints `text` as one line of roff that says just that. */
static void print_line(const char *text) {
    printf("\\&");
    for (; *text; text++) {
        if (*text == '-' || *text == '\\' || *text == '\'')
            printf("%s", *text == '-' ? "\\-" : *text == '\\' ? "\\e" : "\\(aq");
        else if (*text != ' ' || text[1] != ' ')
            putchar(*text == '\n' ? ' ' : *text);
    }
    putchar('\n');
}

static void print_head(const char *name, int section, const char *summary) {
    printf(".TH %s %d \"\" \"Hutch " HUTCH_VERSION "\"\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n", name,
           section, name, summary);
}

static void print_meaning(const hutch_setting *setting, const char *if_it_repeats) {
    char text[512];
    snprintf(text, sizeof text, "%s.%s%s%s%s", setting->help, setting->initial ? " Default: " : "",
             setting->initial ? setting->initial : "", setting->initial ? "." : "",
             setting->repeats ? if_it_repeats : "");
    print_line(text);
}

static int print_foot(const char *other_page) {
    printf(".SH SEE ALSO\n.BR %s,\nand the whole manual in\n.I share/doc/hutch\n"
           "of the installation.\n",
           other_page);
    return fflush(stdout) ? EXIT_REFUSED : 0;
}

int print_manual(const struct command *const *commands, size_t count) {
    print_head("hutch", 1, "run programs and tools in a sandbox");
    printf(".SH DESCRIPTION\n");
    print_line(HELP_PURPOSE);
    print_line(HELP_DEFAULTS);
    printf(".SH COMMANDS\n");
    for (size_t i = 0; i < count; i++) {
        printf(".TP\n\\fBhutch %s\\fR ", commands[i]->name);
        print_line(commands[i]->usage);
        print_line(commands[i]->summary);
    }
    printf(".SH POLICY\n");
    print_line(HELP_UNITS);
    const hutch_setting *setting = &policy_flag;
    for (size_t i = 0; setting; setting = hutch_setting_at(i++)) {
        printf(".TP\n.B ");
        print_line(flag_of(setting).text);
        print_meaning(setting, " May be repeated.");
    }
    printf(".SH EXIT STATUS\n");
    print_line(HELP_EXIT_CODES);
    return print_foot("hutch-policy (5)");
}

int print_policy_manual(void) {
    print_head("hutch-policy", 5, "what a sandbox's guests may do");
    printf(".SH DESCRIPTION\n");
    print_line("A file for --policy holds one JSON object, in which comments are fine.");
    print_line(HELP_UNITS);
    printf(".SH KEYS\n");
    const hutch_setting *setting;
    for (size_t i = 0; (setting = hutch_setting_at(i)); i++) {
        printf(".TP\n\\fB%s\\fR, as ", setting->key);
        print_line(flag_of(setting).text);
        print_meaning(setting, " A list.");
    }
    return print_foot("hutch (1)");
}
