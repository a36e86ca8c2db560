// The child's side. Once closed, it is the user "nobody" with no capabilities, and a seccomp filter
// leaves it only the system calls that computing and answering take.

#include "base/clock.h"
#include "base/files.h"
#include "process/sandbox.h"
#include "process/sandbox_protocol.h"

#include <elf.h>
#include <errno.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOBODY 65534
#define STATM_DATA_FIELD 5

// The linker's name for our own ELF header.
extern const Elf64_Ehdr own_header __asm__("__ehdr_start");

static bool is_served;
static bool is_child;

static void set_limit(unsigned resource, uint64_t value) {
    setrlimit(resource, &(struct rlimit){value, value});
}

// Mapped files count as data, so the limit is set on top of what is mapped by now.
static void limit_memory(uint64_t more) {
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/self/statm", &text, NULL, NULL);
    g_auto(GStrv) fields = g_strsplit(text ? text : "", " ", -1);
    if (g_strv_length(fields) <= STATM_DATA_FIELD)
        _exit(EXIT_FAILURE);
    set_limit(RLIMIT_DATA,
              g_ascii_strtoull(fields[STATM_DATA_FIELD], NULL, 10) * (uint64_t)getpagesize() +
                  more);
}

// A user namespace may have no user "nobody". Its root then keeps the uid, but no capability.
static void drop_privileges(void) {
    if (geteuid() == 0)
        (void)!setresuid(NOBODY, NOBODY, NOBODY);
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capset, &header, none) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        _exit(EXIT_FAILURE);
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL); // a change of user resets it
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW(call)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

// A kernel without seccomp, or an emulator, refuses the filter. The other limits hold without it.
static void restrict_system_calls(void) {
    uint32_t own_abi = own_header.e_machine | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE;
    struct sock_filter program[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, own_abi, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        LOAD(nr),
        ALLOW(mmap),
        ALLOW(munmap),
        ALLOW(mremap),
        ALLOW(mprotect),
        ALLOW(madvise),
        ALLOW(brk),
        ALLOW(futex),
        ALLOW(clock_gettime),
        ALLOW(rt_sigaction),
        ALLOW(rt_sigreturn),
        ALLOW(fstat),
        ALLOW(newfstatat),
        ALLOW(write),
        ALLOW(close),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
          &(struct sock_fprog){G_N_ELEMENTS(program), program});
}

void sandbox_close(uint64_t memory) {
    if (!is_child)
        return;
    limit_memory(memory);
    drop_privileges();
    restrict_system_calls();
}

// In a process group of its own, so that Ctrl-C, which ends a recording, does not end the search
// for that recording's names.
static void prepare(uint64_t cpu_time) {
    is_child = true;
    setpgid(0, 0);
    prctl(PR_SET_NAME, SANDBOX_PROCESS_NAME);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // From the start, so that reading as a file's owner does not come with root's groups.
    if (geteuid() == 0 && setgroups(0, NULL) == 0)
        (void)!setresgid(NOBODY, NOBODY, NOBODY);
    close_range(SANDBOX_FIRST_DESCRIPTOR + SANDBOX_DESCRIPTORS, UINT_MAX, 0);
    set_limit(RLIMIT_CORE, 0);
    set_limit(RLIMIT_CPU, cpu_time / SECOND + 1);
}

void sandbox_serve(char **arguments, SandboxTask *task) {
    is_served = true;
    if (g_strcmp0(arguments[0], SANDBOX_PROCESS_NAME) != 0)
        return;
    Bytes input;
    if (!map_file(STDIN_FILENO, &input))
        _exit(EXIT_FAILURE);
    uint64_t cpu_time;
    uint32_t present;
    GVariant *request;
    g_variant_get(g_variant_new_from_data(G_VARIANT_TYPE(SANDBOX_INPUT_TYPE), input.data,
                                          input.size, false, NULL, NULL),
                  SANDBOX_INPUT_TYPE, &cpu_time, &present, &request);
    prepare(cpu_time);
    int descriptors[SANDBOX_DESCRIPTORS];
    for (int i = 0; i < SANDBOX_DESCRIPTORS; i++)
        descriptors[i] = present >> i & 1 ? SANDBOX_FIRST_DESCRIPTOR + i : -1;
    GVariant *answer = task(request, descriptors);
    uint64_t size = g_variant_get_size(answer);
    _exit(write_all(STDOUT_FILENO, &size, sizeof size) &&
                  write_all(STDOUT_FILENO, g_variant_get_data(answer), size)
              ? EXIT_SUCCESS
              : EXIT_FAILURE);
}

bool sandbox_is_available(void) {
    return is_served;
}
