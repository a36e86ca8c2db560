#include "names/closure_frame.h"

#include "names/spelling.h"
#include "profile/object_names.h"
#include "rts/closure_names.h"

static Frame runtime_frame(const char *name) {
    return (Frame){text_new(name), .package = text_new("rts"), .kind = FRAME_RUNTIME,
                   .quality = NAME_EXACT};
}

Frame prefixed_frame(const char *prefix, const Frame *code, const char *suffix) {
    Frame frame = code ? frame_copy(code) : (Frame){0};
    text_replace(&frame.name,
                 text_format("%s %s%s", prefix, code ? code->name : "(unknown code)", suffix));
    text_replace(&frame.symbol, NULL);
    frame.kind = frame.kind == FRAME_RUNTIME ? FRAME_RUNTIME : FRAME_HASKELL;
    return frame;
}

// "containers-0.7:Data.Map.Internal.Bin". An operator may have dots of its own, but no part of a
// module's name starts with a symbol. The runtime's few constructors have neither unit nor module.
static Frame constructor_frame(const char *name) {
    const char *colon = strchr(name, ':');
    if (!colon)
        return runtime_frame(name);
    const char *qualified = colon + 1;
    const char *module_end = qualified;
    for (const char *part = qualified; g_unichar_isalpha(g_utf8_get_char(part));) {
        const char *dot = strchr(part, '.');
        if (!dot || !dot[1])
            break;
        module_end = dot;
        part = dot + 1;
    }
    g_autofree char *unit = g_strndup(name, (size_t)(colon - name));
    return (Frame){text_new(qualified),
                   text_from_bytes(qualified, (size_t)(module_end - qualified)),
                   spell_package(unit), .kind = FRAME_HASKELL, .quality = NAME_EXACT};
}

Frame closure_frame(uint32_t type, const char *constructor, const Frame *own,
                    const Frame *applied) {
    if (type_is_constructor(type) && constructor)
        return constructor_frame(constructor);
    if (type_is_function(type))
        return prefixed_frame(OBJECT_FUNCTION, own, "");
    if (type == TYPE_PAP && applied)
        return prefixed_frame(OBJECT_FUNCTION, applied, OBJECT_PARTLY_APPLIED);
    if (!type_is_thunk(type) || type == TYPE_THUNK_SELECTOR)
        return runtime_frame(closure_family_name(type));
    return own && own->kind == FRAME_RUNTIME && applied
               ? prefixed_frame(OBJECT_THUNK, applied, OBJECT_APPLIED)
               : prefixed_frame(OBJECT_THUNK, own, "");
}
