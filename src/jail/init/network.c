#include "jail/init/network.h"

#include <netinet/tcp.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/scope.h"
#include "gate/protocol.h"
#include "jail/init/init.h"
#include "jail/init/names.h"
#include "jail/init/stand_in.h"
#include "jail/init/tracee.h"
#include "policy/host_rule.h"

/* A connect waits for the gate's, so that it fails as that does. It may be one that should not
 * block, so the wait is short, and a target that has just answered is not waited for at all. */
#define TRUSTED_FOR SECOND

enum { MAX_WAITING = 256, MAX_TRUSTED = 16, MAX_REFUSALS_NOTED = 64, MAX_HOSTS_SIZE = 8 << 10 };

static host_rule_list rules;
static bool has_udp_rule;
static int gate = -1, events = -1;

static struct waiting {
    struct gate_request request;
    pid_t runner;
    uint64_t notification, deadline;
    int socket; /* The guest's, or -1 for UDP. */
} waiting[MAX_WAITING];
static size_t waiting_count;

static struct {
    struct target target;
    uint64_t until;
} trusted[MAX_TRUSTED];

static void watch(int fd) {
    if (events < 0)
        events = must(epoll_create1(EPOLL_CLOEXEC), "watch the network");
    must(epoll_ctl(events, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}),
         "watch the network");
}

static void unwatch(int fd) {
    epoll_ctl(events, EPOLL_CTL_DEL, fd, NULL);
    close(fd);
}

int network_events(void) {
    return events;
}

void network_configure(struct message *message) {
    struct reader from = message_reader(message);
    text_list patterns = reader_list(&from, &init.arena);
    host_rule_list parsed = host_rules_parse(&init.arena, &patterns);
    FOR_EACH (rule, parsed) {
        LIST_ADD(&init.arena, &rules, *rule);
        has_udp_rule |= rule->protocols == PROTOCOL_UDP;
    }
    must_be_whole(&init.arena);
    if (message->fds[0] < 0)
        return;
    gate = take_fd(&message->fds[0]);
    /* A gate that stops reading must not stop init. */
    setsockopt(gate, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 2},
               sizeof(struct timeval));
    watch(gate);
}

const char *network_hosts_lines(struct arena *arena) {
    const char *lines = "";
    FOR_EACH (rule, rules) {
        if (rule->match != MATCH_NAME || !*rule->host.name || strlen(lines) > MAX_HOSTS_SIZE)
            continue;
        struct address address = names_address_of(&rule->host);
        lines =
            arena_format(arena, "%s%s %s\n", lines, address_format(&address).text, rule->host.name);
    }
    return lines;
}

bool network_allows_datagrams(void) {
    return has_udp_rule;
}

static bool is_trusted(const struct target *target) {
    uint64_t now = clock_now();
    for (size_t i = 0; i < MAX_TRUSTED; i++)
        if (trusted[i].until > now && target_equal(&trusted[i].target, target))
            return true;
    return false;
}

static void release(struct waiting *guest, int error) {
    static size_t next;
    if (guest->socket >= 0 && error) {
        stand_in_disconnect(guest->socket);
    } else if (guest->socket >= 0) {
        trusted[next % MAX_TRUSTED].target = guest->request.target;
        trusted[next++ % MAX_TRUSTED].until = clock_now() + TRUSTED_FOR;
    }
    const struct runner *runner = runner_find(guest->runner);
    if (runner)
        tracee_answer(runner->listener, guest->notification,
                      error || guest->socket >= 0 ? error : TRACEE_CONTINUE);
    stand_in_let_go(&guest->socket);
    *guest = waiting[--waiting_count];
}

/* The gate ends when it sees this, if it has not already. */
static void lose_gate(void) {
    epoll_ctl(events, EPOLL_CTL_DEL, gate, NULL);
    shutdown(gate, SHUT_RDWR);
    drop_fd(&gate);
    while (waiting_count)
        release(waiting, ENETDOWN);
}

static bool tell_gate(struct runner *runner, enum gate_message type, struct gate_request *request,
                      int fd) {
    request->call = runner->call.id;
    bool told = gate >= 0 && message_send(gate, type, request, sizeof *request, &fd, fd >= 0);
    if (gate >= 0 && !told && errno != ETOOMANYREFS)
        lose_gate();
    runner->call.gate_requests += told;
    return told;
}

/* A client that tries again and again must not crowd out the call's other notes. */
static void note_refusal(struct runner *runner, enum note_kind kind, const char *text) {
    const struct buffer *notes = &runner->call.notes;
    if (runner->call.refusals < MAX_REFUSALS_NOTED &&
        !(notes->length && memmem(notes->data, notes->length, text, strlen(text) + 1))) {
        runner->call.refusals++;
        call_note(runner, kind, text);
    }
}

static int refuse(struct runner *runner, const struct target *target) {
    SCRATCH_ARENA(arena);
    if (!tell_gate(runner, GATE_CONNECT, &(struct gate_request){.target = *target}, -1))
        note_refusal(runner, NOTE_CONNECT_REFUSED, target_format(&arena, target));
    return EACCES;
}

void network_pass_web(struct runner *runner, const struct message *message) {
    struct reader from = message_reader(message);
    if (!tell_gate(runner, GATE_WEB, &(struct gate_request){0}, message->fds[0]))
        note_refusal(runner, NOTE_CONNECT_REFUSED, reader_text(&from));
}

/* Returns an errno, zero, TRACEE_CONTINUE or TRACEE_ANSWERED. */
static int pass_to_gate(struct runner *runner, const struct seccomp_notif *call, int *guest,
                        const struct address *address, const struct target *target) {
    static uint64_t tickets;
    bool is_tcp = target->protocols != PROTOCOL_UDP;
    if (gate < 0)
        return ENETDOWN;
    SCOPED(drop_fd) int far_end = is_tcp ? stand_in_connect(*guest, address, target->port)
                               : stand_in_bind(address, target->port);
    if (far_end < 0)
        return errno == EADDRINUSE ? TRACEE_CONTINUE : errno;
    bool waits = waiting_count < MAX_WAITING && !is_trusted(target);
    struct gate_request request = {.ticket = waits ? ++tickets : 0, .target = *target};
    if (!tell_gate(runner, GATE_CONNECT, &request, far_end)) {
        stand_in_disconnect(*guest);
        return ENETDOWN;
    }
    if (!waits)
        return is_tcp ? 0 : TRACEE_CONTINUE;
    waiting[waiting_count++] =
        (struct waiting){request, runner->pid, call->id, clock_now() + GATE_OUTCOME_WAIT,
                         is_tcp ? take_fd(guest) : -1};
    return TRACEE_ANSWERED;
}

/* Zero for a socket that needs no help, such as one that is connected. */
static unsigned protocols_of(int socket, bool is_connect) {
    int protocol = 0;
    struct tcp_info info = {0};
    getsockopt(socket, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){sizeof protocol});
    if (protocol == IPPROTO_UDP)
        return PROTOCOL_UDP;
    bool is_new = protocol == IPPROTO_TCP && is_connect &&
                  !getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) &&
                  info.tcpi_state == TCP_CLOSE;
    return is_new ? PROTOCOL_TCP : 0;
}

/* Of the messages in a sendmmsg, only the first is looked at. */
static bool read_destination(const struct seccomp_notif *call, struct address *address,
                             uint16_t *port) {
    const __u64 *arguments = call->data.args;
    uint64_t place = arguments[1], size = (uint32_t)arguments[2];
    struct msghdr header;
    if (call->data.nr == SYS_sendto) {
        place = arguments[4];
        size = (uint32_t)arguments[5];
    } else if (call->data.nr != SYS_connect) {
        if (!tracee_read(call, arguments[1], &header, sizeof header))
            return false;
        place = (uintptr_t)header.msg_name;
        size = header.msg_namelen;
    }
    union socket_address given;
    size = size < sizeof given ? size : sizeof given;
    return place && tracee_read(call, place, &given, size) &&
           address_from_socket(&given, size, address, port) && *port;
}

static int serve_names_at(const struct address *address) {
    int server = stand_in_bind(address, NAME_SERVER_PORT);
    if (server >= 0)
        watch(server);
    return TRACEE_CONTINUE;
}

static int serve_names_to(int guest, const struct address *address) {
    int server = stand_in_connect(guest, address, NAME_SERVER_PORT);
    if (server < 0)
        return errno;
    setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    watch(server);
    return 0;
}

/* `*guest` may be taken. */
static int decide(struct runner *runner, const struct seccomp_notif *call, int *guest,
                  const struct address *address, const struct target *target) {
    bool is_loopback = address_is_loopback(address), is_allowed = host_rules_find(&rules, target);
    bool is_udp = target->protocols == PROTOCOL_UDP;
    if (target->port == NAME_SERVER_PORT && (is_udp || init_has_deputy()) &&
        (is_loopback || !is_allowed) && names_are_asked_at(address))
        return is_udp ? serve_names_at(address) : serve_names_to(*guest, address);
    if (is_loopback && !is_udp)
        runner->call.loopback_port = is_allowed ? 0 : target->port;
    if (!is_allowed)
        return is_loopback ? TRACEE_CONTINUE : refuse(runner, target);
    return pass_to_gate(runner, call, guest, address, target);
}

int network_connect(struct runner *runner, const struct seccomp_notif *call, int *guest,
                    const struct address *address, uint16_t port) {
    return decide(runner, call, guest, address,
                  &(struct target){PROTOCOL_TCP, names_host_at(address), port});
}

static int look_into(struct runner *runner, const struct seccomp_notif *call) {
    struct address address;
    struct target target = {.protocols = PROTOCOL_TCP | PROTOCOL_UDP};
    if (!runner_is_busy(runner) || !read_destination(call, &address, &target.port))
        return TRACEE_CONTINUE;
    target.host = names_host_at(&address);
    bool is_connect = call->data.nr == SYS_connect;
    /* Most calls stay on the loopback, and need no look at their socket. */
    if (address_is_loopback(&address) && target.port != NAME_SERVER_PORT &&
        !host_rules_find(&rules, &target)) {
        runner->call.loopback_port = is_connect ? target.port : runner->call.loopback_port;
        return TRACEE_CONTINUE;
    }
    SCOPED(stand_in_let_go) int guest = tracee_take_fd(call, (int)call->data.args[0]);
    target.protocols = protocols_of(guest, is_connect);
    return target.protocols ? decide(runner, call, &guest, &address, &target) : TRACEE_CONTINUE;
}

void network_answer(struct runner *runner, const struct seccomp_notif *call) {
    tracee_answer(runner->listener, call->id, look_into(runner, call));
}

static void give_sockets(int asker) {
    SCOPED(drop_fd) int v4 = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    SCOPED(drop_fd) int v6 = socket(AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    message_send(asker, GATE_WANT_SOCKETS, NULL, 0, (int[]){v4, v6}, v6 < 0 ? 1 : 2);
}

static void hear_gate(void) {
    struct gate_outcome outcome;
    SCOPED(message_free) struct message message = message_new(sizeof outcome);
    if (!message_receive(gate, &message)) {
        if (errno != EMFILE)
            lose_gate();
        return;
    }
    if (message.type == GATE_WANT_SOCKETS) {
        give_sockets(message.fds[0]);
        return;
    }
    struct reader from = message_reader(&message);
    reader_take(&from, &outcome, sizeof outcome);
    for (size_t i = 0; outcome.error && i < MAX_TRUSTED; i++)
        trusted[i].until = 0;
    for (size_t i = waiting_count; i--;)
        if (waiting[i].request.ticket == outcome.ticket)
            release(&waiting[i], (int)outcome.error);
}

void network_serve(void) {
    struct epoll_event ready[8];
    for (int i = epoll_wait(events, ready, COUNT(ready), 0); i-- > 0;) {
        if (ready[i].data.fd == gate)
            hear_gate();
        else if (!init_has_deputy())
            names_serve(ready[i].data.fd);
        else if (!names_serve_stream(ready[i].data.fd))
            unwatch(ready[i].data.fd);
    }
}

uint64_t network_tick(void) {
    uint64_t next = NEVER;
    for (size_t i = waiting_count; i--;) {
        if (waiting[i].deadline <= clock_now())
            release(&waiting[i], 0);
        else if (waiting[i].deadline < next)
            next = waiting[i].deadline;
    }
    return next;
}
