// twin-agreement RECORDING TWIN [ARCHIVES]...: judges the recording's names by those of the
// unstripped twin, or by those that the archives give a stripped one.
// Each frame that a view shows counts once for each sample that it is in. Prints percentages: of
// the frames that the twin names, those named the same and those named otherwise; of its
// Haskell frames that are given a module and not only a package, those with the right one; and of
// all its Haskell frames, those with the right package and those that are given a module.
#include "analysis/query/source.h"
#include "base/files.h"
#include "names/named_code.h"

#include <stdio.h>

typedef struct {
    NamedCode *twin;
    GHashTable *truths; // by Location
    uint64_t named;
    uint64_t same;
    uint64_t wrong;
    uint64_t haskell;
    uint64_t with_module;
    uint64_t right_module;
    uint64_t right_package;
} Judge;

static const Frame *truth_of(Judge *judge, const Location *location) {
    Location *truth = g_hash_table_lookup(judge->truths, location);
    if (!truth) {
        truth = named_code_locate(judge->twin, location->file,
                                  binary_base(judge->twin->index->binary) + location->offset);
        g_hash_table_insert(judge->truths, (void *)location, truth);
    }
    return &truth->frames[0];
}

static void judge_sample(void *context, const Sample *sample, const ShownStack *stack,
                         size_t root_count) {
    Judge *judge = context;
    for (size_t i = root_count; i < stack->depth; i++) {
        const Location *location = stack->frames[i].location;
        if (!location || !location->file ||
            g_strcmp0(location->file->build_id, binary_id(judge->twin->index->binary)) != 0)
            continue;
        const Frame *given = &location->frames[0];
        const Frame *truth = truth_of(judge, location);
        judge->named += truth->quality == NAME_EXACT;
        judge->same += truth->quality == NAME_EXACT && given->name == truth->name;
        judge->wrong += given->quality >= NAME_MODULE && given->name != truth->name &&
                        (given->quality == NAME_EXACT || given->module != truth->module);
        if (g_getenv("SHOW_DIFFERENCES") && given->name != truth->name)
            fprintf(stderr, "%s (%s) is %s (%s)\n", given->name, given->package, truth->name,
                    truth->package);
        if (truth->kind != FRAME_HASKELL || truth->quality < NAME_MODULE)
            continue;
        judge->haskell++;
        judge->with_module +=
            strcmp(given->module + (given->module[0] == '~'), given->package) != 0;
        judge->right_module +=
            strcmp(given->module + (given->module[0] == '~'), truth->module) == 0;
        judge->right_package += given->package == truth->package;
    }
}

int main(int count, char **arguments) {
    auto_fd fd = open_regular_file(OWN_ROOT, arguments[2]);
    g_autoptr(NamedCode) twin = named_code_create(binary_open(fd));
    g_autoptr(GPtrArray) archives = g_ptr_array_new();
    for (int i = 3; i < count; i++)
        g_ptr_array_add(archives, arguments[i]);
    if (archives->len > 0)
        named_code_search(twin, &(SymbolSources){archives}, OWN_ROOT, 0);
    g_autoptr(GHashTable) truths =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)location_destroy);
    g_auto(Source) source = {recording_open(arguments[1], NULL),
                             selector_create(&(Selection){0}, NULL, false, NULL)};
    Judge judge = {twin, truths};
    source_replay(&source, (StackConsumer){&judge, judge_sample});
    printf("%.2f %.3f %.2f %.2f %.2f\n", percent_of(judge.same, judge.named),
           percent_of(judge.wrong, judge.named), percent_of(judge.right_module, judge.with_module),
           percent_of(judge.right_package, judge.haskell),
           percent_of(judge.with_module, judge.haskell));
    return 0;
}
