// -e calls:FUNCTION: each entry of one function is a sample.
#include "events/probe_event.h"

#include "base/log.h"
#include "events/occurrence.h"
#include "names/function_lookup.h"

static bool refuse_name(const EventSetup *setup, const GPtrArray *files, GError **error) {
    Symbolizer *symbolizer = setup->emitter->builder.symbolizer;
    const char *name = setup->request->argument;
    ImageCache *images = symbolizer_images(symbolizer);
    g_autoptr(GPtrArray) nearest = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (MappedFile *, file, files) {
        Image *image = image_cache_image(images, file);
        if (image->index)
            function_lookup_nearest(symbolizer_namer(symbolizer, image), name, nearest);
    }
    g_ptr_array_add(nearest, NULL);
    g_autofree char *list = g_strjoinv("', '", (char **)nearest->pdata);
    g_autofree char *advice = *list ? g_strdup_printf("the nearest names are '%s'", list)
                                    : g_strdup("use a name that 'ghc-spy report' prints");
    MappedFile *program = files->pdata[0];
    const CodeIndex *index = image_cache_image(images, program)->index;
    bool is_stripped = index && !binary_section(index->binary, ".symtab").handle;
    return fail(error, "%s has no function '%s': it is %s; %s", program->path, name,
                is_stripped ? "inlined or misspelt, or it was stripped and needs --symbols"
                            : "inlined, misspelt, or not exported and so known as private",
                advice);
}

static bool find(const EventSetup *setup, const GPtrArray *files, GArray *points, GError **error) {
    Symbolizer *symbolizer = setup->emitter->builder.symbolizer;
    FOR_EACH (MappedFile *, file, files) {
        Image *image = image_cache_image(symbolizer_images(symbolizer), file);
        if (!image->index)
            continue;
        g_autoptr(GArray) entries =
            function_lookup(symbolizer_namer(symbolizer, image), setup->request->argument);
        for (guint i = 0; i < entries->len; i++) {
            const FunctionEntry *entry = &g_array_index(entries, FunctionEntry, i);
            if (!entry->is_wrapper)
                probe_points_add(points, file, image->index, entry->address, PROBE_CALL,
                                 entry->is_haskell ? BREAK_IN_HASKELL : BREAK_IN_C);
        }
    }
    return points->len > 0 || refuse_name(setup, files, error);
}

static void take(Event *event, TrackedProcess *tracked, Capture *capture) {
    const ProbeEvent *self = (ProbeEvent *)event;
    g_autoptr(Occurrence) call = occurrence_create(capture);
    call->callees = self->callees;
    occurrence_send(call, self->setup, tracked);
}

// The code of an exported function stays in the program, though every call of it was inlined.
static void destroy(Event *event) {
    const ProbeEvent *self = (ProbeEvent *)event;
    if (self->has_placed && !self->has_told_of_delay &&
        self->setup->emitter->counts[self->setup->index].kept == 0)
        log_notice("%s was never entered; if it did run, GHC has inlined or specialised it, which "
                   "NOINLINE prevents",
                   self->setup->request->argument);
    probe_event_destroy(event);
}

static Event *create(const EventSetup *setup, GError **error) {
    static const ProbeType type = {find, .needs_all_names = true};
    ProbeEvent *self = g_new0(ProbeEvent, 1);
    self->event = (Event){take, .destroy = destroy};
    return probe_event_start(self, setup, &type, error);
}

DEFINE_EVENT(calls, "calls", UNIT_EVENTS, TRIGGER_PROBE, create, .needs_chosen_programs = true,
             .argument = "FUNCTION", .needs_argument = true)
