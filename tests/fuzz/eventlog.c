#include "fuzzer.h"

#include "base/files.h"
#include "export/formats.h"
#include "view/event_listing.h"
#include "view/report/report.h"

#include <sys/mman.h>
#include <unistd.h>

// Depth is cheap to claim, so the outputs get only logs of a usual size.
#define MAX_EXPORTED_FRAMES 200000

static void count_frames(void *count, const Sample *sample) {
    *(uint64_t *)count += sample->depth;
}

// Always the same file. ghc-spy remembers each input so as not to write over it, and libFuzzer
// makes a slow search for leaks after every run that keeps memory.
static const char *file_holding(Bytes contents) {
    static int fd = -1;
    static char path[32];
    fd = fd >= 0 ? fd : memfd_create("eventlog", MFD_CLOEXEC);
    g_snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    g_assert(ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0 &&
             write_all(fd, contents.data, contents.size));
    return path;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const formats[] = {"folded", "html",        "svg",     "speedscope",
                                          "pprof",  "perf-script", "eventlog"};
    g_auto(Source) source = {recording_open(file_holding((Bytes){data, size}), NULL)};
    if (!source.recording)
        return 0;
    uint64_t frames = 0;
    for (uint32_t event = 0; event < source.recording->info.event_count; event++)
        recording_replay(source.recording, event, &(Sink){&frames, count_frames});
    if (source.recording->decoder && source.recording->info.event_count > 0 &&
        frames < MAX_EXPORTED_FRAMES) {
        source.event = (uint32_t)(size / 7 % source.recording->info.event_count);
        source.selector =
            selector_create(&(Selection){0}, source.recording->markers, size % 2, NULL);
        g_auto(Report) report = {0};
        report_prepare(&report, &source, &(ReportOptions){0}, NULL);
        (size % 3 ? report_print_text : report_print_json)(&report, &(ReportOptions){0});
        format_named(formats[size % G_N_ELEMENTS(formats)], NULL)
            ->write(&source, &(ExportOptions){size % 4, NULL, size % 5 == 0, size % 11 == 0},
                    stdout, NULL);
    }
    event_reader_rewind(source.recording->events);
    event_listing_print(source.recording->events, &(ListingOptions){.lookahead = 10}, NULL);
    return 0;
}
