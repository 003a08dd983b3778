/* hutch: picks the command. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>

#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "cli/commands.h"

static const struct command *const commands[] = {
    &run_command, &exec_command,  &batch_command,  &tool_command,  &skill_command,
    &mcp_command, &check_command, &doctor_command, &stage_command, &start_command,
    &ps_command,  &allow_command, &stop_command};

/* Otherwise one of Hutch's own descriptors would be taken for a stream. */
static void fill_closed_streams(void) {
    struct pollfd streams[] = {{.fd = STDIN_FILENO}, {.fd = STDOUT_FILENO}, {.fd = STDERR_FILENO}};
    poll(streams, COUNT(streams), 0);
    for (size_t i = 0; i < COUNT(streams); i++)
        if (streams[i].revents & POLLNVAL && open("/dev/null", O_RDWR) < 0)
            _exit(EXIT_REFUSED);
}

static hutch_status parse(const struct command *command, char **words, struct options *options,
                          hutch_error *err) {
    const char *first = command->names_sandbox && *words && **words != '-' ? *words++ : NULL;
    if (command->mixes_flags)
        options_move_flags_first(words, command->own_flags);
    TRY(options_parse(words, command->own_flags, options, err));
    if (!command->names_sandbox || options->help)
        return HUTCH_OK;
    options->live_name = first || !*options->operands ? first : *options->operands++;
    if (!options->live_name || *options->operands)
        return error_set(err, HUTCH_INVALID, "write 'hutch %s %s'", command->name, command->usage);
    return HUTCH_OK;
}

static int carry_out(const struct command *command, char **words) {
    struct options options;
    hutch_error error;
    int code;
    if (parse(command, words, &options, &error) != HUTCH_OK)
        code =
            print_error(&error, options.own[0] && text_equal(command->own_flags[0].name, "json"));
    else
        code = options.help ? print_usage(commands, COUNT(commands)) : command->run(&options);
    hutch_policy_free(options.policy);
    return code;
}

int main(int argc, char **argv) {
    fill_closed_streams();
    const char *name = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < COUNT(commands); i++)
        if (text_equal(name, commands[i]->name))
            return carry_out(commands[i], argv + 2);
    if (text_equal(name, "help") || text_equal(name, "--help") || text_equal(name, "-h"))
        return print_help(argc > 2 ? argv[2] : "", commands, COUNT(commands));
    if (text_equal(name, "--version"))
        return puts("hutch " HUTCH_VERSION) < 0;
    hutch_error error;
    error_format(&error, HUTCH_INVALID, "%s%s%s; try 'hutch run -- PROGRAM', or 'hutch --help'",
                 *name ? "unknown command '" : "no command was given", name, *name ? "'" : "");
    return print_error(&error, false);
}
