/* The `job` tool. */
#include <inttypes.h>
#include <poll.h>

#include "base/scope.h"
#include "base/text.h"
#include "tools/toolbox.h"

/* Under the 60 s after which many clients give up on a call. */
enum { LONGEST_WAIT_MS = 50000 };

/* Ends early if the tool call is cancelled, which makes its channel readable. */
static void wait_for_end(const struct job *job, hutch_call *call) {
    struct pollfd events[] = {{job->ended, POLLIN, 0}, {call->far_end, POLLIN, 0}};
    uint64_t deadline = clock_after(clock_now(), LONGEST_WAIT_MS * MILLISECOND);
    for (int left = LONGEST_WAIT_MS;
         left && job->ended >= 0 && call_poll(call, events, COUNT(events), left) <= 0;)
        left = (int)(clock_left(clock_now(), deadline) / MILLISECOND);
}

/* How much of `text` is left without a character that its end cuts in two. */
static size_t whole_characters(const char *text, size_t size) {
    size_t start = size;
    while (start && size - start < 3 && (text[start - 1] & 0xc0) == 0x80)
        start--;
    unsigned char lead = start ? (unsigned char)text[start - 1] : 0;
    size_t needed = (size_t)(lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
    return size - start < needed && start > 1 ? start - 1 : size;
}

static void show_page(struct job *job, yyjson_val *offset, size_t page_size, struct reply *reply) {
    uint64_t total = job->output.total, asked = job->read_to;
    if (offset)
        asked = yyjson_get_num(offset) < (double)total ? (uint64_t)yyjson_get_num(offset) : total;
    uint64_t start = asked;
    size_t size = spool_read(&job->output, &start, page_size, &reply->content);
    if (size && start + size < total && !reply->content.failed)
        size = reply->content.length = whole_characters(reply->content.data, size);
    job->read_to = start + size;
    if (start > asked)
        reply_remark(reply,
                     "Bytes %" PRIu64 " to %" PRIu64 " are no longer kept; this page follows them.",
                     asked, start);
    reply->truncated = job->read_to < total;
    if (reply->truncated)
        reply_remark(reply,
                     "Truncated at byte %" PRIu64 " of %" PRIu64
                     ". Call job again for more, or give an offset.",
                     job->read_to, total);
    reply_set_number(reply, "offset", start);
    reply_set_number(reply, "next_offset", job->read_to);
    reply_set_number(reply, "total_bytes", total);
}

static void show_state(const struct job *job, bool killed, struct reply *reply) {
    reply_set_number(reply, "job", job->id);
    yyjson_mut_obj_add_bool(reply->document, reply->metadata, "running", job->running);
    reply_remark(reply, "Job %" PRIu64 " %s.", job->id,
                 job->running ? "is still running" : "has ended");
    if (job->result)
        reply_take_outcome(reply, job->result);
    else if (!job->running)
        reply_refuse(reply, "%s", job->error.message);
    reply->shown.is_error &= !killed;
}

static hutch_status run(const struct invocation *invocation, hutch_error *err) {
    (void)err;
    struct jobs *jobs = &invocation->toolbox->jobs;
    yyjson_val *given = yyjson_obj_get(invocation->parameters, "id");
    const char *text = yyjson_get_str(given), *action = json_text(invocation->parameters, "action");
    char *rest = NULL;
    double number = yyjson_get_num(given);
    uint64_t id =
        text ? strtoull(text, &rest, 10) : (uint64_t)(number > 0 && number < 0x1p53 ? number : 0);
    struct job *job = rest && *rest ? NULL : jobs_hold(jobs, id);
    if (!job) {
        reply_refuse(invocation->reply,
                     "There is no job %.40s. Only the %d newest of those that have ended are kept.",
                     json_write(&invocation->reply->arena, given), MAX_ENDED_JOBS);
        return HUTCH_OK;
    }
    bool kills = action && text_equal(action, "kill");
    if (kills && job->call)
        hutch_call_cancel(job->call);
    if (action && !text_equal(action, "output"))
        wait_for_end(job, invocation->call);
    pthread_mutex_lock(&job->lock);
    show_page(job, yyjson_obj_get(invocation->parameters, "offset"), invocation->toolbox->page_size,
              invocation->reply);
    job->end_was_seen = !job->running;
    show_state(job, kills, invocation->reply);
    pthread_mutex_unlock(&job->lock);
    jobs_release(jobs, job);
    return HUTCH_OK;
}

const struct tool job_tool = {
    .shown =
        {
            .name = "job",
            .description =
                "Reads the output of a background command, waits for it, or kills it. Also pages "
                "through "
                "output that bash had to cut. Each call goes on where the last one stopped.",
            .input_schema =
                "{\"type\":\"object\",\"required\":[\"id\"],\"properties\":{"
                "\"id\":{\"type\":[\"integer\",\"string\"],\"description\":\"The job's id, which "
                "bash gave\"},"
                "\"action\":{\"type\":\"string\",\"enum\":[\"output\",\"wait\",\"kill\"],"
                "\"description\":\"output (the default) returns at once; wait waits up to 50 "
                "seconds for the end\"},"
                "\"offset\":{\"type\":\"integer\",\"minimum\":0,\"description\":\"The byte of the "
                "output to start at\"}}}",
        },
    .run = run,
};

void toolbox_show_output(hutch_toolbox *toolbox, struct job **job, struct reply *reply) {
    const struct spool *output = &(*job)->output;
    uint64_t total = output->total, start = 0, tail = total - toolbox->page_size / 2;
    reply->truncated = total > toolbox->page_size;
    size_t head = spool_read(output, &start, reply->truncated ? toolbox->page_size / 2 : total,
                             &reply->content);
    reply_set_number(reply, "total_bytes", total);
    if (reply->truncated) {
        reply_remark(reply, "... %" PRIu64 " bytes left out ...", tail - head);
        reply_add(reply, "\n", 1);
        spool_read(output, &tail, toolbox->page_size / 2, &reply->content);
    }
    reply_take_outcome(reply, (*job)->result);
    if (!reply->truncated)
        return;
    (*job)->read_to = head;
    uint64_t id = jobs_keep(&toolbox->jobs, *job);
    *job = NULL;
    reply_set_number(reply, "job", id);
    reply_remark(reply,
                 "The output of %" PRIu64
                 " bytes was truncated. The job tool pages through the rest: id %" PRIu64
                 ", from offset %zu.",
                 total, id, head);
}
