/* Embeds libhutch: runs a snippet, a tool and a program that is refused, in one sandbox.
 *
 *   cc main.c $(pkg-config --cflags --libs hutch) */
#include <hutch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static hutch_error error;

static void require(hutch_status status) {
    if (status != HUTCH_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

/* Whatever becomes of the guest is a result, and no error. Takes `call`. */
static void run(hutch_sandbox *sandbox, hutch_call *call) {
    hutch_result *result;
    require(hutch_sandbox_run(sandbox, call, &result, &error));
    printf("exit code %d\n%s", result->exit_code, result->out.data);
    for (size_t i = 0; i < result->denial_count; i++)
        printf("refused; %s would allow it\n", result->denials[i].remedy);
    hutch_result_free(result);
    hutch_call_free(call);
}

static void use_tool(hutch_toolbox *toolbox, const char *name, const char *parameters) {
    hutch_tool_call *call;
    hutch_tool_result *result;
    require(hutch_tool_call_new(name, parameters, strlen(parameters), &call, &error));
    require(hutch_toolbox_run(toolbox, call, &result, &error));
    printf("%s says: %s\n", name, result->content);
    hutch_tool_result_free(result);
    hutch_tool_call_free(call);
}

int main(void) {
    hutch_policy *policy = hutch_policy_new();
    if (!policy)
        return 1;
    hutch_toolbox *toolbox;
    require(hutch_policy_set(policy, "timeout", "10s", &error));
    require(hutch_toolbox_open(policy, &toolbox, &error));
    hutch_policy_free(policy);
    hutch_sandbox *sandbox = hutch_toolbox_sandbox(toolbox);

    const char *code = "open('answer.txt', 'w').write(str(6 * 7))";
    hutch_call *call;
    require(hutch_call_new_snippet(&(hutch_snippet){"python", code, strlen(code)}, &call, &error));
    run(sandbox, call);
    use_tool(toolbox, "read", "{\"file_path\": \"answer.txt\"}");
    require(hutch_call_new((const char *[]){"ls", "/var/log", NULL}, &call, &error));
    run(sandbox, call);

    hutch_toolbox_close(toolbox);
    return 0;
}
