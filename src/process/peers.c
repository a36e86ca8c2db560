#include "process/peers.h"

#include "base/clock.h"
#include "process/process.h"

#include <poll.h>
#include <sys/syscall.h>

#define TCP_ESTABLISHED 1
#define TCP_LISTENS 10
#define UNIX_LISTENS 0x10000 // __SO_ACCEPTCON
#define MAX_POLLED 8

struct Peers {
    pid_t pid;
    int directory;
    PeerOracle oracle;
    GHashTable *sockets;     // Peer by inode
    GHashTable *half_closed; // the inodes of TCP sockets that one end has closed
    Pace reading;
};

Peers *peers_create(pid_t pid, PeerOracle oracle) {
    Peers *peers = g_new(Peers, 1);
    *peers = (Peers){pid, procfs_open(pid), oracle, g_hash_table_new_full(NULL, NULL, NULL, g_free),
                     g_hash_table_new(NULL, NULL)};
    return peers;
}

void peers_destroy(Peers *peers) {
    if (!peers)
        return;
    fd_close(&peers->directory);
    g_hash_table_unref(peers->sockets);
    g_hash_table_unref(peers->half_closed);
    g_free(peers);
}

// The words of each line of a table but its first.
static GPtrArray *read_table(const Peers *peers, const char *name, guint columns) {
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autofree char *table = procfs_read(peers->directory, name, NULL);
    char *rest = table;
    strsep(&rest, "\n");
    for (char *line; (line = strsep(&rest, "\n"));) {
        g_autoptr(GStrvBuilder) words = g_strv_builder_new();
        guint count = 0;
        for (const char *word; (word = strsep(&line, " "));) {
            count += *word != 0;
            if (*word)
                g_strv_builder_add(words, word);
        }
        if (count >= columns)
            g_ptr_array_add(rows, g_strv_builder_end(words));
    }
    return rows;
}

// "0100007F:1538": the address is in words of the machine's own order.
static Peer read_address(const char *text) {
    size_t digits = strcspn(text, ":");
    Peer peer = {PEER_INTERNET,
                 (uint16_t)g_ascii_strtoull(text + digits + !!text[digits], NULL, 16),
                 (uint32_t)MIN(digits / 2, IPV6_BYTES)};
    for (size_t at = 0; at + sizeof(uint32_t) <= peer.size; at += sizeof(uint32_t)) {
        g_autofree char *word = g_strndup(text + 2 * at, 2 * sizeof(uint32_t));
        memcpy(peer.name + at, &(uint32_t){(uint32_t)g_ascii_strtoull(word, NULL, 16)},
               sizeof(uint32_t));
    }
    return peer;
}

static void add_socket(const Peers *peers, const char *inode, Peer peer) {
    g_hash_table_insert(peers->sockets, as_key(g_ascii_strtoull(inode, NULL, 10)),
                        g_memdup2(&peer, sizeof peer));
}

// The tables do not say which end made a connection, and an address must never be a client's. So a
// peer is named only if our own port is one that the kernel picks, and its port is a server's.
static void read_tcp_sockets(const Peers *peers) {
    enum { OWN = 1, OTHER, STATE, INODE = 9 };
    g_autoptr(GPtrArray) rows = read_table(peers, "net/tcp", INODE + 1);
    g_ptr_array_extend_and_steal(rows, read_table(peers, "net/tcp6", INODE + 1));
    g_autoptr(GHashTable) listening = g_hash_table_new(NULL, NULL);
    FOR_EACH (char **, row, rows) {
        if (g_ascii_strtoull(row[STATE], NULL, 16) == TCP_LISTENS)
            g_hash_table_add(listening, as_key(read_address(row[OWN]).port));
    }
    uint64_t lowest_picked = (uint64_t)system_setting("/proc/sys/net/ipv4/ip_local_port_range", 0);
    FOR_EACH (char **, row, rows) {
        uint64_t own_port = read_address(row[OWN]).port;
        Peer peer = read_address(row[OTHER]);
        if (g_ascii_strtoull(row[STATE], NULL, 16) == TCP_LISTENS)
            peer = (Peer){PEER_LISTENER};
        else if (g_hash_table_contains(listening, as_key(own_port)) || own_port < lowest_picked)
            peer = (Peer){PEER_CLIENT};
        else if (peer.port >= lowest_picked && !g_hash_table_contains(listening, as_key(peer.port)))
            peer = (Peer){PEER_SOCKET};
        add_socket(peers, row[INODE], peer);
        if (g_ascii_strtoull(row[STATE], NULL, 16) != TCP_ESTABLISHED)
            g_hash_table_add(peers->half_closed, as_key(g_ascii_strtoull(row[INODE], NULL, 10)));
    }
}

// The table has only a socket's own path, which an accepted one has from its listener.
static void read_unix_sockets(const Peers *peers) {
    enum { FLAGS = 3, INODE = 6, PATH };
    g_autoptr(GPtrArray) rows = read_table(peers, "net/unix", INODE + 1);
    FOR_EACH (char **, row, rows) {
        bool listens = g_ascii_strtoull(row[FLAGS], NULL, 16) & UNIX_LISTENS;
        add_socket(peers, row[INODE],
                   (Peer){listens     ? PEER_LISTENER
                          : row[PATH] ? PEER_CLIENT
                                      : PEER_SOCKET});
    }
}

// The kernel takes milliseconds to make the tables, so a new socket may be unknown for a while.
static Peer describe_socket(Peers *peers, uint64_t inode) {
    if (!g_hash_table_contains(peers->sockets, as_key(inode)) && pace_begin(&peers->reading)) {
        g_hash_table_remove_all(peers->sockets);
        g_hash_table_remove_all(peers->half_closed);
        read_tcp_sockets(peers);
        read_unix_sockets(peers);
        pace_end(&peers->reading, 50, 0, 5 * SECOND);
    }
    const Peer *peer = g_hash_table_lookup(peers->sockets, as_key(inode));
    return peer ? *peer : (Peer){PEER_SOCKET};
}

Peer peers_describe(Peers *peers, uint32_t descriptor) {
    if (peers->oracle.describe)
        return peers->oracle.describe(peers->oracle.context, peers->directory, descriptor);
    struct stat status;
    if (!procfs_descriptor_status(peers->directory, descriptor, &status))
        return (Peer){PEER_UNKNOWN};
    if (S_ISSOCK(status.st_mode))
        return describe_socket(peers, status.st_ino);
    return (Peer){S_ISFIFO(status.st_mode)  ? PEER_PIPE
                  : S_ISCHR(status.st_mode) ? PEER_DEVICE
                  : S_ISREG(status.st_mode) ? PEER_FILE
                                            : PEER_UNKNOWN};
}

bool peers_is_connected_client(Peers *peers, uint32_t descriptor) {
    struct stat status;
    return procfs_descriptor_status(peers->directory, descriptor, &status) &&
           describe_socket(peers, status.st_ino).kind == PEER_CLIENT &&
           !g_hash_table_contains(peers->half_closed, as_key(status.st_ino));
}

// Of several, the first socket. The timer manager polls several, and no socket.
static Peer describe_polled(Peers *peers, uint64_t address, uint64_t count) {
    struct pollfd polled[MAX_POLLED];
    Memory memory = process_memory(peers->pid);
    count = MIN(count, MAX_POLLED);
    for (size_t i = 0;
         i < count && (i > 0 || memory_read(&memory, address, polled, count * sizeof *polled));
         i++) {
        Peer peer = peers_describe(peers, (uint32_t)polled[i].fd);
        if (count == 1 || peer_kind_is_socket(peer.kind))
            return peer;
    }
    return (Peer){PEER_UNKNOWN};
}

// In a container the process knows its child by another pid than we do, and the child has no name.
static Peer describe_child(const Peers *peers, pid_t pid) {
    Peer peer = {PEER_CHILD};
    auto_fd child = pid > 0 ? procfs_open_main_thread(pid) : -1;
    ProcessStat status;
    g_autofree char *name = procfs_stat(child, &status) && status.parent == peers->pid
                                ? procfs_read(child, "comm", NULL)
                                : NULL;
    peer.size = name ? (uint32_t)g_strlcpy(peer.name, g_strchomp(name), sizeof peer.name) : 0;
    return peer;
}

Peer peers_describe_call(Peers *peers, const Sleeper *sleeper) {
    const uint64_t *arguments = sleeper->arguments;
    switch (sleeper->call) {
#ifdef SYS_poll // which newer CPUs' kernels lack
    case SYS_poll:
#endif
    case SYS_ppoll:
        return describe_polled(peers, arguments[0], arguments[1]);
    // A stop has a poll or a sleep go on under this number. Only a poll has a small count there.
    case SYS_restart_syscall:
        return describe_polled(peers, arguments[0], arguments[1] <= MAX_POLLED ? arguments[1] : 0);
    case SYS_wait4:
        return describe_child(peers, (pid_t)arguments[0]);
    case SYS_waitid:
        return describe_child(peers, (pid_t)arguments[1]);
    case SYS_pread64:
    case SYS_pwrite64:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_flock:
        return peers_describe(peers, (uint32_t)arguments[0]);
    default:
        return sleeper_transfers(sleeper) ? peers_describe(peers, (uint32_t)arguments[0])
                                          : (Peer){PEER_UNKNOWN};
    }
}
