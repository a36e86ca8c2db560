#include "profile/frame.h"

#include "base/containers.h"

void frame_clear(Frame *frame) {
    text_unref(frame->name);
    text_unref(frame->module);
    text_unref(frame->package);
    text_unref(frame->symbol);
    text_unref(frame->source);
    *frame = (Frame){0};
}

Frame frame_copy(const Frame *frame) {
    text_ref(frame->name);
    text_ref(frame->module);
    text_ref(frame->package);
    text_ref(frame->symbol);
    text_ref(frame->source);
    return *frame;
}

GArray *frames_create(void) {
    return ARRAY_OF(Frame, (GDestroyNotify)frame_clear);
}

const char *frame_kind_name(FrameKind kind) {
    static const char *const names[FRAME_KIND_COUNT] = {"haskell", "foreign", "runtime", "kernel",
                                                        "marker"};
    return names[kind];
}

const char *name_quality_name(NameQuality quality) {
    static const char *const names[NAME_QUALITY_COUNT] = {"unknown", "guessed", "module", "exact"};
    return names[quality];
}

bool frame_is_of_base(const Frame *frame) {
    static const char *const packages[] = {"base", "ghc-internal", "ghc-prim", NULL};
    return g_strv_contains(packages, or_empty(frame->package));
}

bool frame_is_plumbing(const Frame *frame) {
    static const char *const packages[] = {
        "stm",           "async",           "unliftio",    "unliftio-core",
        "exceptions",    "safe-exceptions", "lifted-base", "lifted-async",
        "monad-control", "resourcet",       NULL};
    static const char *const modules[] = {"Control.Concurrent", "Control.Exception",
                                          "Control.Monad.STM", "Control.Monad.Catch", "UnliftIO."};
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
        if (g_str_has_prefix(or_empty(frame->module), modules[i]))
            return true;
    }
    return frame_is_of_base(frame) || g_strv_contains(packages, or_empty(frame->package));
}

bool frame_is_private(const Frame *frame) {
    return frame->kind == FRAME_HASKELL && frame->quality < NAME_EXACT &&
           strstr(or_empty(frame->name), PRIVATE_OPENING) && g_str_has_suffix(frame->name, ")");
}

const char *frame_quality_name(const Frame *frame) {
    return frame->quality == NAME_MODULE && frame_is_private(frame)
               ? "private"
               : name_quality_name(frame->quality);
}

static int rank_of(const Frame *frame) {
    return 4 * (int)frame->quality + 2 * frame_is_private(frame) + (frame->source != NULL);
}

bool frame_tells_more(const Frame *frame, const Frame *other) {
    return rank_of(frame) > rank_of(other);
}

Text qualified_name(const char *module, const char *binding) {
    return text_format(g_str_has_prefix(binding, "(instance ") ? "%s %s" : "%s.%s", module,
                       binding);
}

Text frame_owner(const Frame *frame) {
    if (!frame_is_private(frame))
        return text_ref(frame->name);
    const char *opening = strstr(frame->name, PRIVATE_OPENING);
    g_autofree char *module = g_strndup(frame->name, (size_t)(opening - frame->name));
    const char *under = strstr(opening, PRIVATE_USERS_OPENING);
    if (!under)
        return text_format("%s (private code)", module);
    under += strlen(PRIVATE_USERS_OPENING);
    g_autofree char *users = g_strndup(under, strlen(under) - strlen(")"));
    return strstr(users, PRIVATE_USERS_SEPARATOR) ? text_format("%s (shared by %s)", module, users)
                                                  : qualified_name(module, users);
}

Text frame_marked_name(const Frame *frame) {
    return frame->is_inferred ? text_format("%s_[i]", or_empty(frame->name))
                              : text_ref(frame->name);
}

char *frame_source_position(const Frame *frame) {
    if (frame->source && frame->line > 0)
        return g_strdup_printf("%s:%u", frame->source, frame->line);
    return g_strdup(frame->source);
}

void code_file_clear(CodeFile *file) {
    text_unref(file->name);
    text_unref(file->path);
    text_unref(file->build_id);
}

void code_file_destroy(void *file) {
    code_file_clear(file);
    g_free(file);
}

Location *location_create_pseudo(uint32_t id, const char *name) {
    Location *location = g_new(Location, 1);
    *location = (Location){.id = id, .frame_count = 1, .frames = g_new(Frame, 1)};
    location->frames[0] =
        (Frame){.name = text_new(name), .kind = FRAME_PSEUDO, .quality = NAME_EXACT};
    return location;
}

static void clear_frames(Location *location) {
    for (uint32_t i = 0; i < location->frame_count; i++)
        frame_clear(&location->frames[i]);
    g_free(location->frames);
}

void location_set_frames(Location *location, GArray *frames) {
    clear_frames(location);
    location->frame_count = frames->len;
    location->frames = g_memdup2(frames->data, frames->len * sizeof(Frame));
    for (uint32_t i = 0; i < location->frame_count; i++)
        location->frames[i].is_inferred = location->is_inferred;
    memset(frames->data, 0, frames->len * sizeof(Frame));
    g_array_set_size(frames, 0);
}

void location_destroy(Location *location) {
    if (!location)
        return;
    clear_frames(location);
    g_free(location);
}
