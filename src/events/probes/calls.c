// -e calls:FUNCTION: each entry of one function is a sample.
#include "events/probes/probe_event.h"

#include "names/function_lookup.h"

static bool refuse_name(ProbeEvent *self, const GPtrArray *files, GError **error) {
    const char *name = self->setup->request->argument;
    g_autoptr(GPtrArray) nearest = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (MappedFile *, file, files) {
        Image *image = image_cache_image(symbolizer_images(self->symbolizer), file);
        if (image->index)
            function_lookup_nearest(symbolizer_namer(self->symbolizer, image), name, nearest);
    }
    g_ptr_array_add(nearest, NULL);
    g_autofree char *list = g_strjoinv("', '", (char **)nearest->pdata);
    g_autofree char *advice = *list ? g_strdup_printf("the nearest names are '%s'", list)
                                    : g_strdup("use a name that 'ghc-spy report' prints");
    return fail(error, "%s has no function '%s': it is inlined, not exported or misspelt; %s",
                ((MappedFile *)files->pdata[0])->path, name, advice);
}

static bool find(ProbeEvent *self, const GPtrArray *files, GArray *points, GError **error) {
    FOR_EACH (MappedFile *, file, files) {
        Image *image = image_cache_image(symbolizer_images(self->symbolizer), file);
        if (!image->index)
            continue;
        g_autoptr(GArray) entries = function_lookup(symbolizer_namer(self->symbolizer, image),
                                                    self->setup->request->argument);
        for (guint i = 0; i < entries->len; i++) {
            const FunctionEntry *entry = &g_array_index(entries, FunctionEntry, i);
            if (!entry->is_wrapper)
                probe_points_add(points, file, image->index, entry->address, PROBE_CALL,
                                 entry->is_haskell ? BREAK_IN_HASKELL : BREAK_IN_C);
        }
    }
    return points->len > 0 || refuse_name(self, files, error);
}

static void take(ProbeEvent *self, TrackedProcess *tracked, Capture *capture, const ProbeHit *hit) {
    g_autoptr(Occurrence) call = occurrence_create(capture);
    call->callees = self->callees;
    probe_event_send(self, tracked, call);
}

static Event *create(const EventSetup *setup, GError **error) {
    static const ProbeType type = {find, take, .needs_all_names = true, .is_in_haskell = true};
    return probe_event_start(g_new0(ProbeEvent, 1), setup, &type, error);
}

DEFINE_EVENT(calls, "calls", UNIT_EVENTS, TRIGGER_PROBE, create, .needs_chosen_programs = true,
             .argument = "FUNCTION", .needs_argument = true)
