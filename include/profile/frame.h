// Places in code and their names. The enumerations' values are part of the recording format.
#pragma once

#include "base/text.h"

typedef enum {
    FRAME_HASKELL,
    FRAME_FOREIGN,
    FRAME_RUNTIME, // the GHC runtime, in C or Cmm
    FRAME_KERNEL,
    FRAME_PSEUDO, // not code: [GC], [truncated], a process's name
    FRAME_KIND_COUNT,
} FrameKind;

typedef enum {
    NAME_UNKNOWN, // file+0xoffset
    NAME_GUESSED, // ~Module, or ~Module (private 3fa1)
    NAME_MODULE,  // Module (local code), or Module (private 3fa1)
    NAME_EXACT,
    NAME_QUALITY_COUNT,
} NameQuality;

typedef enum {
    ROLE_CODE,
    ROLE_RETURN,   // a runtime return frame, which views show only as the leaf
    ROLE_UPDATE,   // a thunk's update frame, which views hide
    ROLE_PLUMBING, // any other frame that views always hide
    FRAME_ROLE_COUNT,
} FrameRole;

typedef struct {
    Text name; // as shown; equal names are one function
    Text module;
    Text package;
    Text symbol; // as the linker knows it
    Text source;
    uint32_t line;
    uint32_t column;
    FrameKind kind;
    NameQuality quality;
    bool is_inferred; // as its location is
} Frame;

// An executable or library, as a recording knows it.
typedef struct {
    uint32_t id;
    Text name;
    Text path;
    Text build_id; // in hexadecimal; a hash of the code where the file has none
} CodeFile;

typedef struct {
    uint32_t id;
    const CodeFile *file; // NULL for a marker
    uint64_t offset;      // from the file's first loaded address
    uint64_t procedure;   // the offset at which the enclosing procedure starts
    bool is_stg;          // runs on the Haskell stack
    bool is_inferred;     // it is a caller that no frame shows, but a continuation does
    FrameRole role;
    uint32_t frame_count; // at least one
    Frame *frames;        // a function, then those inlined into it
} Location;

void frame_clear(Frame *frame);
Frame frame_copy(const Frame *frame);
// A Frame array that clears its elements.
GArray *frames_create(void);
const char *frame_kind_name(FrameKind kind);
const char *name_quality_name(NameQuality quality);
// As name_quality_name, but "private" for a private function whose module is certain.
const char *frame_quality_name(const Frame *frame);

// A function that its module does not export has no symbol. Its name is made of its module, a hash
// of its code, and the exported functions that reach it: "Pricing (private 3fa1, under quote)".
// Recordings keep nothing else about it, so the functions below read that name.
#define PRIVATE_OPENING " (private "
#define PRIVATE_USERS_OPENING ", under "
#define PRIVATE_USERS_SEPARATOR ", "

// Whether it is of the libraries that every program has, such as base.
bool frame_is_of_base(const Frame *frame);
// Whether it is of those, or of a library that only forks threads or handles their exceptions.
bool frame_is_plumbing(const Frame *frame);
bool frame_is_private(const Frame *frame);
// Whether `frame` has a better name than `other`, or as good a name and a source position too.
bool frame_tells_more(const Frame *frame, const Frame *other);
// The row that it has when functions are grouped by owner, as a new reference: "Pricing.quote",
// "Pricing (shared by a, b)" or "Pricing (private code)". Any other function is its own owner.
Text frame_owner(const Frame *frame);
// "Module.binding", or "Module (instance Show Row)".
Text qualified_name(const char *module, const char *binding);

// In text, this follows the name of a caller that was inferred from a continuation.
#define INFERRED_MARK " [inferred]"
// A new reference to its name, which ends in "_[i]" if it is inferred.
Text frame_marked_name(const Frame *frame);
// "file:line", or NULL.
char *frame_source_position(const Frame *frame);

void code_file_clear(CodeFile *file);
// Clears and frees, as a GDestroyNotify.
void code_file_destroy(void *file);

Location *location_create_pseudo(uint32_t id, const char *name);
// Takes the elements out of `frames`.
void location_set_frames(Location *location, GArray *frames);
void location_destroy(Location *location);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Location, location_destroy)

static inline const Frame *location_innermost(const Location *location) {
    return &location->frames[location->frame_count - 1];
}
