/* Completions for bash, zsh and fish, from the tables of commands and settings. */
#include <stdio.h>
#include <string.h>

#include "cli/help.h"

/* What can follow a command. A flag's name comes without its dashes. */
struct word {
    const char *name, *help;
    bool is_flag, takes_value;
};

typedef void word_fn(const struct command *command, struct word word);

/* Actions are the bare lower-case words in a usage, as in "(list | show NAME)". */
static void each_action(const struct command *command, word_fn *print) {
    for (const char *at = command->usage; *at; at++) {
        char name[32];
        if (strchr("( ", *at) && sscanf(at + 1, "%31[a-z]", name) == 1)
            print(command, (struct word){name, ""});
    }
}

static void each_flag(const struct command *command, word_fn *print) {
    for (size_t i = 0; i < MAX_OWN_FLAGS && command->own_flags[i].name; i++)
        print(command, (struct word){command->own_flags[i].name, "", true,
                                     command->own_flags[i].takes_value});
    bool takes_policy = strstr(command->usage, "POLICY"), adds = strstr(command->usage, "FLAG");
    const hutch_setting *row = &policy_flag;
    for (size_t i = 0; row; row = hutch_setting_at(i++))
        if (takes_policy || (adds && row->while_open))
            print(command, (struct word){row->flag, row->help, true, row->value_name});
}

/* All three shells read '\'' within single quotes as a quote. */
static void print_quoted(const char *text) {
    putchar('\'');
    for (; *text; text++)
        printf(*text == '\'' ? "'\\''" : "%c", *text);
    putchar('\'');
}

static void print_for_bash(__attribute__((unused)) const struct command *command,
                           struct word word) {
    printf(" %s%s", word.is_flag ? "--" : "", word.name);
}

int print_bash_completions(const struct command *const *commands, size_t count) {
    printf("_hutch() {\n"
           "    local word=${COMP_WORDS[COMP_CWORD]} flags= actions=\n"
           "    COMPREPLY=()\n"
           "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" != *' -- '* ]] || return 0\n"
           "    case ${COMP_WORDS[1]} in\n");
    for (size_t i = 0; i < count; i++) {
        printf("    %s) flags='", commands[i]->name);
        each_flag(commands[i], print_for_bash);
        printf("' actions='");
        each_action(commands[i], print_for_bash);
        printf("' ;;\n");
    }
    printf("    esac\n    ((COMP_CWORD != 1)) || actions='help");
    for (size_t i = 0; i < count; i++)
        printf(" %s", commands[i]->name);
    printf("'\n"
           "    ((COMP_CWORD <= 2)) || actions=\n"
           "    [[ $word == -* ]] || flags=\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$flags $actions\" -- \"$word\")\n"
           "}\n"
           "complete -o default -F _hutch hutch\n");
    return fflush(stdout) ? EXIT_REFUSED : 0;
}

static void print_for_zsh(__attribute__((unused)) const struct command *command, struct word word) {
    printf("\n    %s%s%s", word.is_flag ? "--" : "", word.name, *word.help ? ":" : "");
    print_quoted(word.help);
}

int print_zsh_completions(const struct command *const *commands, size_t count) {
    printf("#compdef hutch\nlocal -a flags actions\ncase $words[2] in\n");
    for (size_t i = 0; i < count; i++) {
        printf("%s) flags=(", commands[i]->name);
        each_flag(commands[i], print_for_zsh);
        printf(") actions=(");
        each_action(commands[i], print_for_zsh);
        printf(") ;;\n");
    }
    printf("esac\n((CURRENT == 2)) && actions=(help");
    for (size_t i = 0; i < count; i++)
        print_for_zsh(NULL, (struct word){commands[i]->name, commands[i]->summary});
    printf(")\n"
           "if ((${words[(i)--]} < CURRENT)); then _files\n"
           "elif [[ $PREFIX == -* ]]; then _describe flag flags\n"
           "elif ((CURRENT <= 3 && $#actions)); then _describe command actions\n"
           "else _files\n"
           "fi\n");
    return fflush(stdout) ? EXIT_REFUSED : 0;
}

static void print_for_fish(const struct command *command, struct word word) {
    if (command)
        printf("complete -c hutch -n '__hutch_is %s'", command->name);
    else
        printf("complete -c hutch -n __fish_use_subcommand -f");
    printf(" %s %s%s -d ", word.is_flag ? "-l" : "-a", word.name, word.takes_value ? " -r" : "");
    print_quoted(word.help);
    putchar('\n');
}

int print_fish_completions(const struct command *const *commands, size_t count) {
    printf("function __hutch_is\n"
           "    set -l words (commandline -opc)\n"
           "    test \"$words[2]\" = $argv[1]\n"
           "end\n");
    for (size_t i = 0; i < count; i++) {
        print_for_fish(NULL, (struct word){commands[i]->name, commands[i]->summary});
        each_flag(commands[i], print_for_fish);
        each_action(commands[i], print_for_fish);
    }
    return fflush(stdout) ? EXIT_REFUSED : 0;
}
