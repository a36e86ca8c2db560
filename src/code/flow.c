// Runs the code symbolically, down every branch, noting only where each word came from. A call that
// returns is stepped over, and a tail call of a known function is followed. A path ends at a
// return, or at a tail call of an unknown function, which GHC makes by jumping to the runtime's
// stg_ap_*_fast with the function in R1 (rts/Apply.cmm, and utils/genapply).
#include "code/flow.h"

#include "binary/instructions.h"
#include "code/apply_code.h"

#define MAX_STEPS 1024
#define MAX_WAITING_PATHS 128
#define MAX_WRITES 64
#define MAX_DEPTH 64
#define MAX_ROUNDS 4
#define RETURNING ((Flow){.returned = 1ULL << STG_R1, true})

// What a word points into, if that is known. An import is in another file.
typedef enum {
    BASE_NONE,
    BASE_STACK,
    BASE_C_STACK,
    BASE_HEAP,
    BASE_CLOSURE,
    BASE_FILE,
    BASE_IMPORT
} Base;

typedef struct {
    uint64_t origins; // as in Flow: it is one of these, or was loaded from them
    Flow captured;    // if it is a new closure: what its code does with the origins that it holds
    int64_t offset;   // from the base as it was at the start; in the file, the address
    Base base;
} Value;

typedef struct {
    Base base;
    int64_t offset;
    Value value;
} Write;

typedef struct {
    uint64_t address;
    Value registers[NO_PLACE + 1];
    Write writes[MAX_WRITES]; // the latest
    size_t write_count;
} Path;

// Code may lead back to itself, and then finds its own flow incomplete. All that was worked out
// from such a flow is worked out again, until nothing grows.
typedef struct {
    GPtrArray *tentative; // of SiteFlow
    bool has_grown;
    unsigned depth;
} Round;

typedef struct {
    Image *image;
    const Binary *binary;
    const Machine *machine;
    CodeRange code;
    FlowStart start;
    bool in_runtime;
    Round *round;
    bool is_tentative;
    GArray *paths;
    GHashTable *visited;
    Flow flow;
} Search;

static const SiteFlow *flow_at(Site *site, FlowStart start, Round *round);

static uint64_t bit(int64_t number) {
    return number >= 0 && number < FLOW_BITS ? 1ULL << number : 0;
}

static Value origin(int64_t number) {
    return (Value){bit(number) ? bit(number) : FLOW_UNSEEN};
}

static Write *written_at(Path *path, Base base, int64_t offset) {
    for (size_t i = 0; i < MIN(path->write_count, MAX_WRITES); i++) {
        if (path->writes[i].base == base && path->writes[i].offset == offset)
            return &path->writes[i];
    }
    return NULL;
}

static Value load(const Search *search, Path *path, Value pointer, int64_t offset) {
    offset += pointer.offset;
    const Write *write = written_at(path, pointer.base, offset);
    if (write)
        return write->value;
    if (pointer.base == BASE_STACK && search->start != FLOW_OF_CLOSURE && offset >= 0)
        return origin(FIRST_WORD_BIT + offset / WORD);
    // The pointer has a tag, which the code has taken off the offset.
    if (pointer.base == BASE_CLOSURE)
        return origin((offset + WORD - 1) / WORD);
    if (pointer.base == BASE_IMPORT)
        return (Value){.base = BASE_IMPORT};
    // The register allocator spills to the C stack, which no snapshot of Haskell code has.
    if (pointer.base == BASE_C_STACK)
        return (Value){FLOW_UNSEEN};
    return (Value){pointer.origins};
}

static void store(Path *path, Value pointer, int64_t offset, Value value) {
    if (pointer.base != BASE_STACK && pointer.base != BASE_C_STACK && pointer.base != BASE_HEAP)
        return;
    Write *write = written_at(path, pointer.base, pointer.offset + offset);
    write = write ? write : &path->writes[path->write_count++ % MAX_WRITES];
    *write = (Write){pointer.base, pointer.offset + offset, value};
}

static uint32_t type_of(const Search *search, Value value) {
    Memory memory = binary_memory(search->binary);
    return value.base == BASE_FILE && binary_is_code(search->binary, (uint64_t)value.offset)
               ? info_type(&memory, (uint64_t)value.offset)
               : 0;
}

// Adds to `flow` that the value is used as `use` says of bit `number`.
static void add_use(Flow *flow, Value value, Flow use, int64_t number) {
    if (use.returned & bit(number))
        flow->returned |= value.origins | flow_all(value.captured);
    if (!((use.called | use.passed) & bit(number)))
        return;
    flow->called |= value.captured.called | (use.called & bit(number) ? value.origins : 0);
    flow->passed |= value.captured.passed | (use.passed & bit(number) ? value.origins : 0);
}

static Flow flow_of_code(Search *search, uint64_t code, FlowStart start) {
    const SiteFlow *known =
        flow_at(image_site(search->image, code, SITE_STG), start, search->round);
    search->is_tentative |= known->progress != FLOW_FINAL;
    return known->flow;
}

// A closure is complete by the time that a pointer to it is used. Its code is not known if that is
// in another file, or was stored before the search began. Then it is taken to pass on all that it
// has.
static Value completed(Search *search, Path *path, Value value) {
    if (value.base != BASE_HEAP)
        return value;
    int64_t start = value.offset & -(int64_t)WORD;
    const Write *header = written_at(path, BASE_HEAP, start);
    uint32_t type = header ? type_of(search, header->value) : 0;
    if (type && !type_has_own_code(type))
        return value;
    Flow use = type ? flow_of_code(search, (uint64_t)header->value.offset, FLOW_OF_CLOSURE)
                    : (Flow){.passed = ~0ULL};
    for (int64_t word = 1; word < FLOW_BITS && flow_all(use) >> word &&
                           start + word * WORD <= path->registers[STG_HP].offset;
         word++) {
        const Write *field = written_at(path, BASE_HEAP, start + word * WORD);
        if (field && !type && type_of(search, field->value))
            break;
        if (field)
            add_use(&value.captured, field->value, use, word);
    }
    return value;
}

static void execute(Search *search, Path *path, const CodeStep *step) {
    // No address is so large that adding offsets to it could overflow.
    bool is_address = step->taken && step->taken >> USER_ADDRESS_BITS == 0;
    Value address = is_address ? (Value){.offset = (int64_t)step->taken, BASE_FILE} : (Value){0};
    for (const Move *move = step->moves; move < step->moves + step->move_count; move++) {
        Value *to = &path->registers[move->to];
        Value from = path->registers[move->from];
        if (move->kind == MOVE_LOAD) {
            *to = load(search, path, from, move->offset);
        } else if (move->kind == MOVE_STORE || move->kind == MOVE_STORE_ADDRESS) {
            store(path, *to, move->offset,
                  move->kind == MOVE_STORE ? completed(search, path, from) : address);
        } else {
            from.offset += move->offset;
            *to = move->kind == MOVE_ADDRESS ? address : from;
        }
    }
}

// The frame that this code has pushed for a call to return to, or NULL. Those of the runtime may
// lie on top of it, to hold further arguments or update a thunk.
static const Write *own_frame(const Search *search, Path *path) {
    const Write *write;
    for (int64_t at = path->registers[STG_SP].offset; (write = written_at(path, BASE_STACK, at));
         at += WORD) {
        if (type_is_frame(type_of(search, write->value)) &&
            !code_index_in_runtime(search->image->index, (uint64_t)write->value.offset, true))
            return write;
    }
    return NULL;
}

static void return_to(Path *path, Write frame, Value result) {
    for (int i = STG_R1; i < REGISTER_COUNT; i++)
        path->registers[i] = (Value){0};
    path->registers[STG_R1] = result;
    path->registers[STG_SP].offset = frame.offset;
    path->address = (uint64_t)frame.value.offset;
}

// `use` is what the code that it jumps to does. What it has left on the stack for frames of the
// runtime, it passes to the function that this code returns.
static void end_with(Search *search, Path *path, Flow use) {
    const Write *write;
    int64_t sp = path->registers[STG_SP].offset;
    for (int64_t word = 0; (write = written_at(path, BASE_STACK, sp + word * WORD)); word++) {
        if (type_of(search, write->value) == TYPE_RET_SMALL || write->value.base == BASE_IMPORT)
            use = (Flow){use.called | use.returned, use.passed | -bit(FIRST_WORD_BIT + word)};
        add_use(&search->flow, write->value, use, FIRST_WORD_BIT + word);
    }
    for (int i = STG_R1; i < REGISTER_COUNT; i++) {
        if (flow_all(use) & bit(i))
            add_use(&search->flow, completed(search, path, path->registers[i]), use, i);
    }
    // To evaluate a constant that has no tag is how code calls `error`.
    Value result = path->registers[STG_R1];
    search->flow.may_return |=
        use.may_return &&
        !(use.returned == bit(STG_R1) && result.base == BASE_FILE && result.offset % WORD == 0);
}

Flow flow_of_application(const Machine *machine, int argument_count) {
    if (argument_count == 0)
        return RETURNING;
    Flow flow = {.called = bit(STG_R1)};
    for (int i = 1; i < MIN(argument_count, STG_ARGUMENT_REGISTERS); i++)
        flow.passed |= bit(machine->stg_arguments[i]);
    return flow;
}

// Asking for a stub's slot takes decoding, and a program that is linked statically calls none.
static bool is_stub(const Search *search, uint64_t target) {
    return !search->image->index->runtime && stub_slot(search->binary, target);
}

// Returns whether the path goes on.
static bool jump(Search *search, Path *path, const CodeStep *step) {
    uint64_t target = step->target;
    bool in_runtime = code_index_in_runtime(search->image->index, target, true);
    int count = target       ? apply_code_arguments(search->image, target)
                : step->slot ? apply_code_of_import(search->image, step->slot)
                             : NOT_APPLY_CODE;
    bool is_known = target && count == NOT_APPLY_CODE && in_runtime == search->in_runtime &&
                    !is_stub(search, target);
    if (is_known && !info_is_entry(search->binary, target)) {
        path->address = target;
        return true;
    }
    const Write *frame = own_frame(search, path);
    if (frame && count != NOT_APPLY_CODE)
        image_site(search->image, (uint64_t)frame->value.offset, SITE_STG)->awaits_unknown = true;
    bool is_direct = target || step->slot;
    // An unknown function's result counts as that function, since `k x y` may take two calls.
    if (frame)
        return_to(path, *frame,
                  is_direct && count == NOT_APPLY_CODE
                      ? (Value){0}
                      : completed(search, path, path->registers[STG_R1]));
    else if (is_known)
        end_with(search, path, flow_of_code(search, target, FLOW_OF_RUNNING));
    else if (count != NOT_APPLY_CODE)
        end_with(search, path, flow_of_application(search->machine, count));
    else
        end_with(search, path, is_direct ? (Flow){.may_return = true} : RETURNING);
    return frame;
}

// When a check of the stack or the heap fails, the same code runs again later.
static void follow(Search *search, Path *path) {
    CodeStep step;
    for (bool after_check = false; g_hash_table_size(search->visited) < MAX_STEPS &&
                                   g_hash_table_add(search->visited, as_key(path->address)) &&
                                   search->machine->read_step(&search->code, path->address, &step);
         after_check = step.checks_limit) {
        path->address = step.end;
        execute(search, path, &step);
        bool is_conditional = step.kind == INSTRUCTION_CONDITIONAL_JUMP;
        if (is_conditional && !after_check && search->paths->len < MAX_WAITING_PATHS)
            g_array_append_vals(search->paths, path, 1);
        bool jumps = step.kind == INSTRUCTION_JUMP ||
                     (is_conditional && (!after_check || step.jumps_if_room));
        if (jumps ? !jump(search, path, &step)
                  : step.kind == INSTRUCTION_RETURN || step.kind == INSTRUCTION_TRAP)
            return;
    }
}

static void search_from(const Site *site, FlowStart start, Round *round, SiteFlow *known) {
    g_autoptr(GArray) paths = g_array_new(false, false, sizeof(Path));
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    const Binary *binary = site->image->index->binary;
    Search search = {site->image,
                     binary,
                     binary_machine(binary),
                     binary_code_around(binary, site->address),
                     start,
                     site->in_runtime,
                     round,
                     .paths = paths,
                     visited,
                     known->flow};
    Path path = {
        site->address,
        {[REGISTER_SP].base = BASE_C_STACK, [STG_SP].base = BASE_STACK, [STG_HP].base = BASE_HEAP}};
    for (int i = STG_R1; start == FLOW_OF_RUNNING && i < REGISTER_COUNT; i++)
        path.registers[i].origins = bit(i);
    // A runtime in another file is reached through the global offset table.
    path.registers[NO_PLACE].base = site->image->index->runtime ? BASE_NONE : BASE_IMPORT;
    if (start == FLOW_OF_CLOSURE)
        path.registers[STG_R1].base = BASE_CLOSURE;
    if (start == FLOW_OF_FRAME)
        store(&path, path.registers[STG_SP], 0,
              (Value){.offset = (int64_t)site->address, BASE_FILE});
    for (follow(&search, &path); paths->len > 0; follow(&search, &path)) {
        path = g_array_index(paths, Path, paths->len - 1);
        g_array_set_size(paths, paths->len - 1);
    }
    if (start == FLOW_OF_CLOSURE)
        search.flow = (Flow){search.flow.called | search.flow.returned, search.flow.passed};
    round->has_grown |=
        search.is_tentative && memcmp(&search.flow, &known->flow, sizeof(Flow)) != 0;
    *known = (SiteFlow){search.flow, search.is_tentative ? FLOW_TENTATIVE : FLOW_FINAL};
    if (search.is_tentative)
        g_ptr_array_add(round->tentative, known);
}

static const SiteFlow *flow_at(Site *site, FlowStart start, Round *round) {
    SiteFlow *known = &site->flows[start == FLOW_OF_RUNNING];
    if (known->progress == FLOW_UNREAD && round->depth < MAX_DEPTH) {
        known->progress = FLOW_BEING_READ;
        round->depth++;
        search_from(site, start, round, known);
        round->depth--;
    }
    return known;
}

Flow site_flow(Site *site, FlowStart start) {
    const SiteFlow *known = &site->flows[start == FLOW_OF_RUNNING];
    for (int count = 1; known->progress != FLOW_FINAL && site->image && site->image->index;
         count++) {
        g_autoptr(GPtrArray) tentative = g_ptr_array_new();
        Round round = {tentative};
        flow_at(site, start, &round);
        FOR_EACH (SiteFlow *, flow, tentative)
            flow->progress = round.has_grown && count < MAX_ROUNDS ? FLOW_UNREAD : FLOW_FINAL;
    }
    return known->flow;
}

// The search through its procedure meets the call.
bool site_awaits_unknown_call(Site *frame) {
    if (!frame->awaits_unknown && frame->image && frame->image->index)
        site_flow(image_site(frame->image, frame->procedure, SITE_STG), FLOW_OF_CLOSURE);
    return frame->awaits_unknown;
}
