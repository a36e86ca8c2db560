// runtime-agreement RECORDING TWIN [ARCHIVE]: judges the samples whose innermost frame is in the
// runtime, by the symbols of the unstripped TWIN, or by those that the runtime's archive gives a
// stripped one. Prints how many there are, the percentage that have the twin's name, and the
// percentage that have another. With SHOW_DIFFERENCES set, lists the rest.
#include "analysis/query/source.h"
#include "base/files.h"
#include "names/named_code.h"

#include <stdio.h>

typedef struct {
    NamedCode *twin;
    uint64_t samples;
    uint64_t same;
    uint64_t wrong;
} Judge;

static void judge_sample(void *context, const Sample *sample, const ShownStack *stack,
                         size_t root_count) {
    Judge *judge = context;
    Binary *twin = judge->twin->index->binary;
    const Location *leaf =
        stack->depth > root_count ? stack->frames[stack->depth - 1].location : NULL;
    if (!leaf || !leaf->file || g_strcmp0(leaf->file->build_id, binary_id(twin)) != 0)
        return;
    g_autoptr(Location) located = g_new(Location, 1);
    *located = (Location){.file = leaf->file, .offset = leaf->offset, .is_stg = leaf->is_stg};
    located->procedure =
        code_index_procedure(judge->twin->index, binary_base(twin) + leaf->offset, leaf->is_stg) -
        binary_base(twin);
    namer_name(judge->twin->namer, located);
    const Frame *given = &leaf->frames[0];
    const Frame *truth = &located->frames[0];
    if (truth->kind != FRAME_RUNTIME || truth->quality != NAME_EXACT)
        return;
    judge->samples++;
    judge->same += given->name == truth->name;
    judge->wrong += given->name != truth->name && given->quality == NAME_EXACT;
    if (g_getenv("SHOW_DIFFERENCES") && given->name != truth->name)
        fprintf(stderr, "%s is %s\n", given->quality == NAME_EXACT ? given->name : "unnamed",
                truth->name);
}

int main(int count, char **arguments) {
    auto_fd fd = open_regular_file(OWN_ROOT, arguments[2]);
    g_autoptr(NamedCode) twin = named_code_create(binary_open(fd));
    g_autoptr(GPtrArray) archives = g_ptr_array_new();
    if (count > 3) {
        g_ptr_array_add(archives, arguments[3]);
        named_code_search(twin, &(SymbolSources){archives, .only_given = true}, OWN_ROOT, 0);
    }
    g_auto(Source) source = {recording_open(arguments[1], NULL),
                             selector_create(&(Selection){.raw = true}, NULL, false, NULL)};
    Judge judge = {twin};
    source_replay(&source, (StackConsumer){&judge, judge_sample});
    printf("%" PRIu64 " %.2f %.3f\n", judge.samples, percent_of(judge.same, judge.samples),
           percent_of(judge.wrong, judge.samples));
    return 0;
}
