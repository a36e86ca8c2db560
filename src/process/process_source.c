#include "process/process_source.h"

#include "process/procfs.h"

#include <fcntl.h>
#include <unistd.h>

static bool has_left(const ProcessSource *source, GError **error) {
    return fail(error,
                "process %d has exited or started another program; find a running one with "
                "'pgrep NAME'",
                source->process->pid);
}

ProcessSource *process_source_attach(pid_t pid, GError **error) {
    if (!process_check(pid, error))
        return NULL;
    auto_fd directory = procfs_open(pid);
    g_autoptr(ProcessSource) source = g_new0(ProcessSource, 1);
    source->address_space = openat(directory, "mem", O_RDONLY | O_CLOEXEC);
    source->name = g_strdup_printf("process %d", pid);
    source->process = process_create(pid, NULL);
    source->map = code_map_read(pid);
    source->memory = process_memory(pid);
    ProcessStat status = {0};
    procfs_stat(directory, &status);
    source->main_stack_top = status.stack_start;
    return source->map || has_left(source, error) ? g_steal_pointer(&source) : NULL;
}

ProcessSource *process_source_open_core(const char *path, GError **error) {
    CoreFile *core = core_file_open(path, error);
    if (!core)
        return NULL;
    ProcessSource *source = g_new(ProcessSource, 1);
    *source = (ProcessSource){g_strdup(path),          process_create_past(core->pid, core->name),
                              code_map_ref(core->map), core_file_memory(core),
                              .core_path = path,       .core = core,
                              .address_space = -1};
    return source;
}

void process_source_destroy(ProcessSource *source) {
    if (!source)
        return;
    g_free(source->name);
    process_unref(source->process);
    code_map_unref(source->map);
    core_file_destroy(source->core);
    fd_close(&source->address_space);
    g_free(source);
}

bool process_source_is_frozen(const ProcessSource *source) {
    auto_fd directory = source->core ? -1 : procfs_open(source->process->pid);
    ProcessStat status;
    return source->core || (procfs_stat(directory, &status) && status.state == 'T');
}

GArray *process_source_regions(const ProcessSource *source) {
    return source->core ? core_file_regions(source->core)
                        : memory_regions_read(source->process->pid);
}

// An open /proc/PID/mem stays with the address space that it was opened on. While that exists,
// reading address 0 is an error; after an exec or an exit, every read gives no bytes.
static bool runs_same_program(const ProcessSource *source) {
    char byte;
    return pread(source->address_space, &byte, 1, 0) != 0;
}

bool process_source_check(const ProcessSource *source, GError **error) {
    return source->core || runs_same_program(source) || has_left(source, error);
}

PauseOutcome process_source_pause(ProcessSource *source, const PauseGuide *guide, uint64_t budget,
                                  PauseCopy *copy, void *context, uint64_t *length,
                                  GError **error) {
    *length = 0;
    if (source->core) {
        copy(&(Pause){source->core->threads, source->memory, UINT64_MAX}, context);
        return PAUSE_DONE;
    }
    PauseOutcome outcome = PAUSE_GONE;
    if (runs_same_program(source))
        outcome = pause_process(source->process->pid, guide, budget ? budget : DEFAULT_MAX_PAUSE,
                                copy, context, length, error);
    if (runs_same_program(source))
        return outcome;
    g_clear_error(error);
    has_left(source, error);
    return PAUSE_GONE;
}
