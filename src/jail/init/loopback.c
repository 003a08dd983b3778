#include "jail/init/loopback.h"

#include <net/if.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/scope.h"
#include "jail/init/init.h"

void loopback_bring_up(void) {
    SCOPED(drop_fd) int any = must(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket");
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    must(ioctl(any, SIOCSIFFLAGS, &loopback), "bring up the loopback");
    /* With no address but 127.0.0.1, glibc takes IPv4 to be off and may not resolve localhost. */
    struct ifreq second = {.ifr_name = "lo:1"};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
    memcpy(&second.ifr_addr, &address, sizeof address);
    must(ioctl(any, SIOCSIFADDR, &second), "bring up the loopback");
}
