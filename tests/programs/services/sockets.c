// The foreign calls of Waits.hs.
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

int connect_to(int port, int has_no_delay) {
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &has_no_delay, sizeof has_no_delay);
    return connect(fd, (struct sockaddr *)&address, sizeof address) == 0 ? fd : -1;
}

int never_block(int fd) {
    fcntl(fd, F_SETFL, O_NONBLOCK);
    return fd;
}

int ask_with_read(int fd) {
    char answer;
    return write(fd, "?", 1) == 1 && read(fd, &answer, 1) == 1;
}

// In the runtime without threads, the timer's signal cuts it short many times.
int ask_with_poll(int fd) {
    char answer;
    if (write(fd, "?", 1) != 1)
        return 0;
    while (poll(&(struct pollfd){fd, POLLIN}, 1, -1) != 1)
        continue;
    return read(fd, &answer, 1) == 1;
}
