#include "names/peer_name.h"

#include "profile/io_frames.h"

#include <arpa/inet.h>

static Text address_name(const Peer *peer) {
    struct in6_addr address;
    memcpy(&address, peer->name, sizeof address);
    char text[INET6_ADDRSTRLEN];
    if (peer->size == IPV6_BYTES && !IN6_IS_ADDR_V4MAPPED(&address))
        return text_format("[%s]:%u", inet_ntop(AF_INET6, &address, text, sizeof text), peer->port);
    const char *last = peer->name + (peer->size == IPV6_BYTES ? IPV6_BYTES - IPV4_BYTES : 0);
    return text_format("%s:%u", inet_ntop(AF_INET, last, text, sizeof text), peer->port);
}

Text peer_name(const Peer *peer) {
    int size = (int)MIN(peer->size, sizeof peer->name);
    const char *name = peer->name;
    switch (peer->kind) {
    case PEER_INTERNET:
        return address_name(peer);
    case PEER_UNIX:
        return size == 0 ? text_new("socket")
               : *name   ? text_format("%.*s", size, name)
                         : text_format("@%.*s", size - 1, name + 1);
    case PEER_CLIENT:
        return text_new(PEER_NAME_CLIENT);
    case PEER_LISTENER:
        return text_new(PEER_NAME_LISTENER);
    case PEER_SOCKET:
        return text_new("socket");
    case PEER_PIPE:
        return text_new("pipe");
    case PEER_FILE:
        return text_new("file");
    case PEER_DEVICE:
        return text_new("device");
    case PEER_CHILD:
        return text_format("child%s%.*s", size ? " " : "", size, name);
    default:
        return NULL;
    }
}
