// The text of "perf script", which the Firefox Profiler imports with its threads and times.
#include "export/formats.h"

#include "base/clock.h"
#include "export/equal_weights.h"

typedef struct {
    FILE *out;
    const char *event;
} Script;

static void write_frame(FILE *out, const ShownFrame *shown) {
    const Location *location = shown->location;
    g_auto(Text) marked = frame_marked_name(shown->frame);
    g_autofree char *name = text_printable(marked);
    g_autofree char *file = text_printable(shown->frame->kind == FRAME_KERNEL ? "[kernel.kallsyms]"
                                           : location && location->file       ? location->file->name
                                                                              : "ghc-spy");
    // The importer drops a name that starts with a bracket, and takes the file from the last pair.
    fprintf(out, "\t%16" PRIx64 " %s%s (%s)\n", location ? location->offset : 0,
            name[0] == '(' ? "_" : "", name, g_strdelimit(file, "()", '_'));
}

static void write_sample(void *context, const Sample *sample, const ShownStack *stack,
                         size_t root_count) {
    const Script *script = context;
    g_autofree char *process =
        text_printable(sample->process->name ? sample->process->name : "program");
    fprintf(script->out, "%s %u/%" PRIu64 " %" PRIu64 ".%06" PRIu64 ": %" PRIu64 " %s:\n",
            g_strdelimit(process, " #", '_'), sample->process->pid,
            sample->os_thread ? sample->os_thread : sample->haskell_thread, sample->time / SECOND,
            sample->time % SECOND / MICROSECOND, sample->weight, script->event);
    for (size_t i = stack->depth; i-- > 0;)
        write_frame(script->out, &stack->frames[i]);
    fputc('\n', script->out);
}

bool export_perf_script(const Source *source, const ExportOptions *options, FILE *out,
                        GError **error) {
    const EventInfo *info = source_event(source);
    g_autofree char *event =
        text_printable(info->unit == UNIT_NANOSECONDS ? "cpu-clock" : info->name);
    // The Firefox Profiler counts samples, whatever weight they state.
    source_replay_equally(source, source_mean_weight(source),
                          (StackConsumer){&(Script){out, event}, write_sample});
    return true;
}
