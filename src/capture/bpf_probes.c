#include "capture/bpf_probes.h"

#include "capture/bpf_sampler.h"
#include "sampler.skel.h"

#include <errno.h>

void bpf_probes_configure(struct sampler_bpf *program, const SamplerOptions *options) {
    bpf_program__set_autoload(program->progs.on_marker, trigger_find(options, TRIGGER_PROBE));
}

void *bpf_probe_place(Backend *backend, pid_t pid, int file, uint64_t offset, uint32_t trigger,
                      uint32_t flag, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    struct bpf_uprobe_opts options = {.sz = sizeof options,
                                      .bpf_cookie = (uint64_t)flag << 32 | trigger};
    struct bpf_link *link = bpf_program__attach_uprobe_opts(
        bpf_sampler_program(backend)->progs.on_marker, pid, path, offset, &options);
    if (!link)
        fail(error, "the kernel refused a uprobe (%s): that needs root and CONFIG_UPROBES",
             g_strerror(errno));
    return link;
}

void bpf_probe_remove(void *probe) {
    bpf_link__destroy(probe);
}
