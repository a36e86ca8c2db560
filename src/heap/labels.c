#include "heap/labels.h"

#include "base/clock.h"
#include "code/call_stack_thunk.h"
#include "names/closure_frame.h"
#include "rts/closure_names.h"
#include "rts/info_table.h"

#define MANY_THREAD_LABELS 64
#define MANY_OBJECTS 1000

static void label_clear(void *label) {
    frame_clear(&((HeapLabel *)label)->frame);
}

static void kind_name_clear(void *pointer) {
    KindName *name = pointer;
    text_unref(name->type);
    text_unref(name->source);
    text_unref(name->binding);
}

HeapLabels *heap_labels_create(Symbolizer *symbolizer, const CodeMap *map, const HeapKinds *kinds) {
    HeapLabels *labels = g_new(HeapLabels, 1);
    *labels = (HeapLabels){symbolizer,
                           map,
                           kinds,
                           g_array_new(false, false, sizeof(HeapLabel)),
                           g_array_new(false, false, sizeof(KindName)),
                           g_hash_table_new(NULL, NULL)};
    g_array_set_clear_func(labels->labels, label_clear);
    g_array_set_clear_func(labels->kind_names, kind_name_clear);
    size_t labelled = 0;
    FOR_EACH (const HeapKind *, kind, kinds->all)
        labelled += kind->sites && kind->name;
    labels->merges_numbers = labelled > MANY_THREAD_LABELS;
    return labels;
}

void heap_labels_destroy(HeapLabels *labels) {
    if (!labels)
        return;
    g_array_unref(labels->labels);
    g_array_unref(labels->kind_names);
    g_hash_table_unref(labels->by_name);
    g_free(labels);
}

// Takes over `frame`.
static uint32_t add_label(HeapLabels *labels, Frame frame, bool is_transparent) {
    void *known;
    if (g_hash_table_lookup_extended(labels->by_name, frame.name, NULL, &known)) {
        frame_clear(&frame);
        return GPOINTER_TO_UINT(known);
    }
    HeapLabel label = {
        frame, frame.kind == FRAME_RUNTIME || unit_is_of_containers(or_empty(frame.package)),
        is_transparent};
    g_hash_table_insert(labels->by_name, (void *)frame.name, as_key(labels->labels->len));
    g_array_append_val(labels->labels, label);
    return labels->labels->len - 1;
}

uint32_t heap_labels_pseudo(HeapLabels *labels, const char *name) {
    return add_label(labels, (Frame){text_new(name), .kind = FRAME_PSEUDO, .quality = NAME_EXACT},
                     false);
}

static Image *image_at(const HeapLabels *labels, uint64_t address, uint64_t *linked) {
    Image *image =
        image_cache_resolve(symbolizer_images(labels->symbolizer), labels->map, address, linked);
    return image && image->index ? image : NULL;
}

static const Frame *frame_of_code(const HeapLabels *labels, uint64_t code) {
    uint64_t linked;
    Image *image = image_at(labels, code, &linked);
    if (!image)
        return NULL;
    symbolizer_wait_for(labels->symbolizer, image);
    return &symbolizer_code_location(labels->symbolizer, image, linked)->frames[0];
}

static bool is_of_runtime(const Frame *frame) {
    return frame && frame->kind == FRAME_RUNTIME;
}

static Frame object_frame(const HeapLabels *labels, const HeapKind *kind) {
    uint32_t type = kind->info.type;
    const Frame *own = type_has_own_code(type) ? frame_of_code(labels, kind->code) : NULL;
    return closure_frame(type, kind->name, own,
                         kind->detail ? frame_of_code(labels, kind->detail) : NULL);
}

// The outermost frame of the executable's own modules says best what the thread was started to do,
// and then the outermost of a library that does more than run it. If it has neither, the innermost
// says more than the handler that every thread has.
static const Frame *thread_site(const HeapLabels *labels, const HeapKind *kind) {
    const Frame *of_library = NULL;
    const Frame *innermost = NULL;
    for (int i = 0; i < THREAD_SITES && kind->sites[i]; i++) {
        const Frame *frame = frame_of_code(labels, kind->sites[i]);
        if (!frame || is_of_runtime(frame))
            continue;
        if (g_strcmp0(frame->package, "main") == 0 && !frame_is_plumbing(frame))
            return frame;
        of_library = of_library || frame_is_plumbing(frame) ? of_library : frame;
        innermost = frame;
    }
    return of_library ? of_library : innermost;
}

static Frame thread_frame(const HeapLabels *labels, const HeapKind *kind) {
    g_autoptr(GString) prefix =
        g_string_new(kind->role == KIND_DEADLOCKED_THREAD ? "deadlocked thread" : "thread");
    if (kind->name) {
        g_string_append(prefix, " \"");
        for (const char *at = kind->name; *at; at++) {
            if (!labels->merges_numbers || !g_ascii_isdigit(*at))
                g_string_append_c(prefix, *at);
            else if (!g_ascii_isdigit(at[1]))
                g_string_append_c(prefix, '#');
        }
        g_string_append_c(prefix, '"');
    }
    const Frame *site = thread_site(labels, kind);
    if (!site)
        return (Frame){text_new(prefix->str), .kind = FRAME_PSEUDO, .quality = NAME_EXACT};
    return prefixed_frame(g_string_append(prefix, " in")->str, site, "");
}

static uint32_t label_kind(HeapLabels *labels, const HeapKind *kind) {
    if (kind->role == KIND_STABLE_POINTERS || kind->role == KIND_WEAK_POINTERS)
        return heap_labels_pseudo(labels, kind->role == KIND_WEAK_POINTERS ? "[weak pointers]"
                                                                           : "[stable pointers]");
    if (kind->sites)
        return add_label(labels, thread_frame(labels, kind), false);
    if (kind_is_object(kind))
        return add_label(labels, object_frame(labels, kind),
                         kind->info.type == TYPE_TSO || kind->info.type == TYPE_STACK ||
                             kind->info.type == TYPE_BLACKHOLE);
    const Frame *code = frame_of_code(labels, kind->code);
    return add_label(labels, prefixed_frame("frame", code, ""), is_of_runtime(code));
}

static KindName name_kind(HeapLabels *labels, const HeapKind *kind) {
    KindName name = {label_kind(labels, kind)};
    uint64_t linked;
    Image *image = kind_is_object(kind) ? image_at(labels, kind->code, &linked) : NULL;
    IpeEntry entry;
    if (image && symbolizer_info_table_entry(labels->symbolizer,
                                             image_site(image, linked, SITE_STG), &entry)) {
        name.type = text_new(entry.haskell_type);
        name.binding = text_new(entry.label);
        if (entry.file.size > 0)
            name.source = text_format("%.*s:%s", (int)entry.file.size,
                                      (const char *)entry.file.data, entry.span);
    } else if (image && (type_is_function(kind->info.type) || type_is_thunk(kind->info.type))) {
        g_autofree char *position = frame_source_position(frame_of_code(labels, kind->code));
        name.source = text_new(position);
    }
    return name;
}

static bool needs_label(const HeapKind *kind) {
    if (kind->role <= KIND_COMPACTED)
        return kind_is_object(kind) ? kind->objects > 0 : kind->has_taken_srt;
    return kind->role != KIND_CAF;
}

static bool is_searching_at(const HeapLabels *labels, uint64_t code) {
    uint64_t linked;
    Image *image = image_at(labels, code, &linked);
    return image && symbolizer_namer(labels->symbolizer, image) &&
           symbolizer_is_searching(labels->symbolizer, image);
}

static bool must_wait(const HeapLabels *labels, const HeapKind *kind) {
    for (int i = 0; kind->sites && i < THREAD_SITES; i++) {
        if (is_searching_at(labels, kind->sites[i]))
            return true;
    }
    return !kind->sites &&
           (is_searching_at(labels, kind->code) || is_searching_at(labels, kind->detail));
}

// Reading a thunk's code takes a while, so only that of numerous ones is read.
static bool is_call_stack(const HeapLabels *labels, const HeapKind *kind) {
    if (kind->objects < MANY_OBJECTS)
        return false;
    if (!type_is_thunk(kind->info.type))
        return g_str_has_suffix(or_empty(kind->name), CALL_STACK_CONSTRUCTOR);
    uint64_t linked;
    const Image *image = image_at(labels, kind->code, &linked);
    return image && kind->info.pointers == 1 &&
           code_pushes_call_stack(
               image->index, &(RtsLayout){.header_extra = labels->kinds->header_extra}, linked);
}

static void name_next(HeapLabels *labels) {
    const HeapKind *kind = heap_kinds_at(labels->kinds, labels->kind_names->len);
    KindName name = needs_label(kind) ? name_kind(labels, kind) : (KindName){NO_LABEL};
    labels->call_stack_bytes += is_call_stack(labels, kind) ? kind->words * WORD : 0;
    g_array_append_val(labels->kind_names, name);
}

// A band must keep its name from one census to the next, so no name is taken that may yet improve.
bool heap_labels_advance(HeapLabels *labels, uint64_t deadline) {
    while (labels->kind_names->len < labels->kinds->all->len) {
        const HeapKind *kind = heap_kinds_at(labels->kinds, labels->kind_names->len);
        if (needs_label(kind) && (clock_until(deadline) == 0 || must_wait(labels, kind)))
            return false;
        name_next(labels);
    }
    return true;
}

void heap_labels_finish(HeapLabels *labels) {
    while (labels->kind_names->len < labels->kinds->all->len)
        name_next(labels);
}

uint32_t heap_labels_name_caf(HeapLabels *labels, const HeapKind *kind) {
    return add_label(labels, prefixed_frame("CAF", frame_of_code(labels, kind->code), ""), false);
}
