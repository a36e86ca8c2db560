// The collector scans one object at a time, the holder, and calls `evacuate` for each of its
// fields. That copies the object which the field points to, unless it stays in place or has been
// copied already. Unwinding gives the registers of each of those functions, their code says which
// to look at (code/scan_registers.h), and the snapshot has what those pointed to
// (capture_collector.h).
#include "unwind/collector.h"

#include "code/scan_registers.h"
#include "rts/closure.h"

#define LONGEST_FIXED_PART 32 // in words: a thread's

typedef struct {
    const Walk *walk;
    Memory memory;
    RtsLayout layout;
    uint64_t heap;
    size_t depth; // of the frames whose registers are known
} Scene;

typedef struct {
    const Site *code; // NULL if there is no object
    uint64_t address;
    uint64_t bytes;
} Object;

static Object object_at(const Scene *scene, uint64_t address) {
    const Walk *walk = scene->walk;
    uint64_t words[LONGEST_FIXED_PART] = {0};
    uint64_t linked;
    Image *image = memory_read(&scene->memory, address, words, POINTEE_WORDS * sizeof *words)
                       ? image_cache_resolve(walk->images, walk->map, words[0], &linked)
                       : NULL;
    if (!image || !image->index)
        return (Object){0};
    Memory file = binary_memory(image->index->binary);
    ClosureInfo info = {0};
    ClosureShape shape;
    bool is_closure = closure_info_read(&file, &scene->layout, linked, &info) &&
                      closure_shape(&scene->layout, &info, address, words, UINT64_MAX, &shape);
    closure_info_clear(&info);
    return is_closure ? (Object){image_site(image, linked, SITE_STG), address, shape.words * WORD}
                      : (Object){0};
}

typedef struct {
    uint64_t address;
    bool may_be_stale; // the function may have given the register back to its caller
    size_t callers;    // the first frame beyond that function's
} Field;

static Field find_field(const Scene *scene) {
    const Walk *walk = scene->walk;
    for (size_t i = 0; i + 1 < scene->depth; i++) {
        const Site *site = walk->stack->sites[i];
        const ScanRegisters *scan = site_scan_registers(site);
        if (!scan->follows_field)
            continue;
        uint8_t place = site->address < scan->copied_at ? REGISTER_ARGUMENT_1 : scan->argument;
        uint64_t address = walk->c_registers[i].values[place];
        bool is_saved = binary_machine(site->image->index->binary)->callee_saved >> place & 1;
        return (Field){address, is_saved && address == walk->c_registers[i + 1].values[place],
                       i + 1};
    }
    return (Field){0};
}

static bool is_in_heap(const Scene *scene, uint64_t address) {
    return !scene->heap || is_near_in_heap(address, scene->heap);
}

static bool holds(Object object, uint64_t address) {
    return address - object.address < object.bytes;
}

// A register may be left from an earlier object. So the one that has the field comes first.
static Object find_holder(const Scene *scene, Field field) {
    Object innermost = {0};
    for (size_t i = field.callers; i < scene->depth; i++) {
        const Site *site = scene->walk->stack->sites[i];
        const ScanRegisters *scan = site_scan_registers(site);
        bool only_leads = site->is_collector && !site->is_concurrent_collector;
        for (uint64_t rest = only_leads ? 0 : scan->objects; rest; rest &= rest - 1) {
            Object object =
                object_at(scene, scene->walk->c_registers[i].values[__builtin_ctzll(rest)]);
            if (object.code && (!field.address || holds(object, field.address)))
                return object;
            innermost = innermost.code ? innermost : object;
        }
    }
    // The field of an object's static references is a copy on the C stack.
    return field.may_be_stale || !is_in_heap(scene, field.address) ? innermost : (Object){0};
}

// Once it has been copied, its header is the odd address of the copy, and so is no code.
static const Site *copied_object(const Scene *scene, uint64_t field) {
    uint64_t child = untag(memory_field(&scene->memory, field, WORD));
    uint16_t flags;
    return memory_read(&scene->memory, BLOCK_DESCRIPTOR(child) + BLOCK_FLAGS, &flags,
                       sizeof flags) &&
                   !(flags & (BF_EVACUATED | BF_NONMOVING))
               ? object_at(scene, child).code
               : NULL;
}

CollectorWork collector_work_of(const Walk *walk, size_t depth) {
    const Site *outermost = walk->stack->sites[depth - 1];
    Collecting collecting = SNAPSHOT_GET(walk->view->snapshot, Collecting);
    Scene scene = {walk, snapshot_view_memory(walk->view),
                   rts_layout_of(outermost->image->index->runtime), collecting.heap,
                   MIN(depth, MAX_REGISTER_FRAMES)};
    CollectorWork work = {depth, .header_extra = scene.layout.header_extra,
                          .marks_in_place = collecting.is_major && collecting.marks_in_place};
    if (outermost->is_concurrent_collector || collecting.is_major)
        work.kind = COLLECTION_MAJOR;
    else if (collecting.heap && !collecting.is_early)
        work.kind = COLLECTION_MINOR;
    Field field = find_field(&scene);
    Object holder = find_holder(&scene, field);
    bool has_field = field.address && (!field.may_be_stale || holds(holder, field.address));
    work.holder = holder.code;
    work.object = has_field ? copied_object(&scene, field.address) : NULL;
    work.is_at_static = (holder.code || has_field) &&
                        !is_in_heap(&scene, holder.code ? holder.address : field.address);
    return work;
}
