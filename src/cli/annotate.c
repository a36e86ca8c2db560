#include "cli/commands.h"
#include "cli/reading.h"

#include "base/log.h"
#include "view/annotate/instruction_listing.h"
#include "view/annotate/source_listing.h"

typedef enum { SHOW_BOTH, SHOW_LINES, SHOW_INSTRUCTIONS } Shown;

typedef struct {
    ReadingSettings reading;
    GPtrArray *directories;
    Shown shown;
    bool all;
} Settings;

static const Option options[] = {
    {"source", 0, "DIR", parse_strings, offsetof(Settings, directories),
     "look for source files here too; repeatable"},
    {"lines", 0, NULL, parse_enum_flag, offsetof(Settings, shown), "show only source lines",
     SHOW_LINES},
    {"instructions", 0, NULL, parse_enum_flag, offsetof(Settings, shown), "show only instructions",
     SHOW_INSTRUCTIONS},
    {"all", 0, NULL, parse_flag, offsetof(Settings, all), "leave out no instruction"},
    {0},
};

static GPtrArray *sampled_files(const Annotation *annotation) {
    GPtrArray *files = g_ptr_array_new();
    FOR_EACH (const Spot *, spot, annotation->spots) {
        const CodeFile *file = spot->location->file;
        if (file && file->build_id && !g_ptr_array_find(files, file, NULL))
            g_ptr_array_add(files, (void *)file);
    }
    return files;
}

// A binary usually lies somewhere under the root of its sources.
static void print_lines(const Settings *settings, const Annotation *annotation,
                        const GPtrArray *files) {
    g_autoptr(GPtrArray) directories = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; settings->directories && i < settings->directories->len; i++)
        g_ptr_array_add(directories, g_strdup(settings->directories->pdata[i]));
    FOR_EACH (const CodeFile *, file, files)
        g_ptr_array_add(directories, g_path_get_dirname(or_empty(file->path)));
    g_ptr_array_add(directories, g_strdup("."));
    source_listing_print(annotation, directories);
}

static void print_instructions(const Settings *settings, const Annotation *annotation,
                               const CodeFile *file) {
    g_autoptr(NamedCode) code = late_naming_open(file, &settings->reading.symbols, true);
    if (code && binary_section(code->index->binary, ".text").bytes.size > 0) {
        instruction_listing_print(annotation, file, code, settings->all);
        return;
    }
    fflush(stdout);
    log_notice("no instructions: %s with build id %s is not here; give it with --symbols",
               or_empty(file->path), file->build_id);
}

static int run(void *pointer, char **operands, GError **error) {
    const Settings *settings = pointer;
    if (!operands[1] && g_str_has_suffix(operands[0], ".eventlog"))
        return fail_as(error, ERROR_USAGE,
                       "the function is missing; use 'ghc-spy annotate %s FUNCTION'", operands[0]);
    g_auto(Source) source = {0};
    g_auto(Annotation) annotation = {0};
    if (!reading_open(&settings->reading, operands[1] ? operands[0] : NULL, &source, error) ||
        !annotation_prepare(&annotation, &source, operands[operands[1] != NULL], error))
        return 0;
    annotation_print_heading(&annotation);
    g_autoptr(GPtrArray) files = sampled_files(&annotation);
    if (settings->shown != SHOW_INSTRUCTIONS)
        print_lines(settings, &annotation, files);
    for (guint i = 0; settings->shown != SHOW_LINES && i < files->len; i++)
        print_instructions(settings, &annotation, files->pdata[i]);
    return 0;
}

const Command annotate_command = {
    "annotate",
    "Show a function's samples by source line and by instruction",
    "[FILE|DIR] FUNCTION",
    "ghc-spy annotate Data.Map.Internal.insert\nghc-spy annotate old.eventlog parseRow --lines",
    1,
    2,
    {{"Options", options}, READING_GROUPS(Settings, reading)},
    sizeof(Settings),
    run,
};
