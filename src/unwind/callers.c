#include "unwind/callers.h"

#include "capture/hints.h"
#include "code/apply_code.h"
#include "rts/closure_reader.h"
#include "unwind/continuations.h"

// Each frame takes a word at least, and the running code comes before them.
#define MAX_HOLDERS (CONTINUATION_SEARCH_WORDS + 1)
#define WORD_BITS (~0ULL << FIRST_WORD_BIT)

typedef struct {
    Site *site;
    Bytes words;  // from its return address on; for the running code, from Sp
    size_t index; // in the walk's stack
    bool applies; // it is a frame of the runtime's that has arguments for what is returned to it
} Holder;

static uint64_t words_below(uint64_t count) {
    return count < FLOW_BITS - FIRST_WORD_BIT ? (1ULL << (FIRST_WORD_BIT + count)) - 1 : ~0ULL;
}

static bool is_apply_frame(Site *site) {
    return site->in_runtime && site->shape.type == TYPE_RET_SMALL &&
           apply_code_arguments(site->image, site->address) > 0;
}

// Those in the top chunk that a sampler has searched. Returns how many there are.
static size_t list_frames(const Walk *walk, const StackTop *top, Holder *out) {
    uint64_t sp =
        top->leaf ? MIN(top->registers.values[STG_SP], top->first_frame) : top->first_frame;
    size_t count = 0;
    for (uint64_t at = top->first_frame; at - sp < CONTINUATION_SEARCH_WORDS * WORD &&
                                         at < top->chunk_end &&
                                         top->first_index + count < walk->stack->depth;) {
        Bytes words = snapshot_view_from(walk->view, at);
        Site *site = words.size >= 2 * (size_t)WORD
                         ? image_cache_find_frame(walk->images, walk->map, load_u64(words.data))
                         : NULL;
        if (!site || site->shape.type == TYPE_RET_BCO)
            break;
        uint64_t size =
            WORD * (site->shape.words + (site->shape.type == TYPE_RET_FUN
                                             ? MIN(load_u64(words.data + RET_FUN_SIZE), UINT32_MAX)
                                             : 0));
        out[count] = (Holder){site,
                              {words.data, MIN(words.size, size)},
                              top->first_index + count,
                              is_apply_frame(site)};
        count++;
        at += size;
    }
    return count;
}

// Whether what is returned gets called, and is no action that is then handed its continuations. It
// passes through the frames that update thunks.
static bool returns_continuation(Continuations *all, const Holder *next, const Holder *end) {
    while (next < end && next->site->shape.type == TYPE_UPDATE_FRAME)
        next++;
    if (next == end || !next->applies)
        return false;
    for (size_t at = WORD; at + WORD <= next->words.size; at += WORD) {
        const Closure *argument = continuations_find(all, load_u64(next->words.data + at));
        if (argument && type_is_function(argument->code->closure.type))
            return false;
    }
    return true;
}

static Flow flow_of_running(const Walk *walk, const StackTop *top) {
    Site *leaf = top->leaf;
    int count = apply_code_around(leaf);
    Flow flow =
        count == NOT_APPLY_CODE
            ? site_flow(leaf, FLOW_OF_RUNNING)
            : flow_of_application(binary_machine(leaf->image->index->binary), MAX(count, 1));
    if (count != NOT_APPLY_CODE)
        flow.passed |= WORD_BITS;
    if (walk->view->snapshot->registers[REGISTER_PC] == top->registers.values[REGISTER_PC])
        hints_put(HINT_OF_RUNNING, top->registers.values[REGISTER_PC],
                  flow_all(flow) | (count != NOT_APPLY_CODE ? HINT_APPLIES : 0));
    // The runtime keeps arguments above Sp while it builds a frame for them.
    if (count != NOT_APPLY_CODE)
        flow.passed &= words_below((top->first_frame - top->registers.values[STG_SP]) / WORD);
    return flow;
}

// The runtime's other frames hold handlers, thunks and what a thread waits for.
static Flow flow_of_frame(const Holder *frame) {
    Site *site = frame->site;
    Flow flow = frame->applies     ? (Flow){.passed = WORD_BITS << 1}
                : site->in_runtime ? (Flow){0}
                                   : site_flow(site, FLOW_OF_FRAME);
    uint64_t own = (words_below(site->shape.words) & WORD_BITS) | FLOW_UNSEEN;
    flow = flow_within(flow, own);
    if (flow.may_return && (flow.called || flow.passed) && !site_awaits_unknown_call(site))
        flow.called = flow.passed = 0;
    hints_put(HINT_OF_FRAME, load_u64(frame->words.data),
              flow_all(flow) | 2ULL * site->shape.words);
    return flow;
}

// This frame has a function that stopped at its start for want of heap, and its arguments.
static Flow flow_of_saved_call(Continuations *all, const Holder *frame, uint64_t *registers) {
    const Walk *walk = all->walk;
    Cursor cursor =
        cursor_over(bytes_part(frame->words, RET_FUN_FUNCTION,
                               frame->words.size - MIN(frame->words.size, RET_FUN_FUNCTION)));
    const Machine *machine = binary_machine(frame->site->image->index->binary);
    for (size_t i = 0; i <= STG_ARGUMENT_REGISTERS && cursor.remaining >= WORD; i++)
        registers[i == 0 ? STG_R1 : machine->stg_arguments[i - 1]] =
            load_u64(cursor_bytes(&cursor, WORD).data);
    const Closure *function = continuations_find(all, registers[STG_R1]);
    uint64_t code =
        function ? function->copy->words[0] : closure_code(&walk->heap, registers[STG_R1]);
    Site *entry = walk_closure_site(walk, code);
    Flow flow = entry && type_is_function(entry->closure.type) ? site_flow(entry, FLOW_OF_RUNNING)
                                                               : (Flow){0};
    return flow_within(flow, ~WORD_BITS);
}

static void insert(SiteStack *stack, size_t index, Site *const *sites, size_t count) {
    size_t moved = stack->depth - index;
    for (size_t i = 0; i < count; i++)
        site_stack_push(stack, NULL);
    memmove(stack->sites + index + count, stack->sites + index, moved * sizeof(Site *));
    memcpy(stack->sites + index, sites, count * sizeof(Site *));
}

// A closure of the holder's own procedure is the holder itself, still running.
static void add_chain(Continuations *all, const StackTop *top, const Holder *holder,
                      const Holder *end, SiteStack *chain) {
    uint64_t words[FLOW_BITS] = {0};
    if (holder->words.size > 0)
        memcpy(words + FIRST_WORD_BIT, holder->words.data,
               MIN(holder->words.size, sizeof words - FIRST_WORD_BIT * sizeof *words));
    bool is_running = holder->index < top->index && holder->site == top->leaf;
    if (is_running)
        memcpy(words, top->registers.values, sizeof top->registers);
    Flow flow = is_running                                 ? flow_of_running(all->walk, top)
                : holder->site->shape.type == TYPE_RET_FUN ? flow_of_saved_call(all, holder, words)
                                                           : flow_of_frame(holder);
    if (returns_continuation(all, holder + 1, end))
        flow = (Flow){flow.called | flow.returned, flow.passed | (flow.returned & FLOW_UNSEEN)};
    // Code that does work of its own may hold a callback, which whoever made it has returned. But
    // if it never returns, and what it calls has a continuation in turn, it passes continuations.
    bool only_binds = is_running
                          ? apply_code_around(holder->site) != NOT_APPLY_CODE
                          : holder->applies || (!holder->site->in_runtime && flow_all(flow) &&
                                                site_awaits_unknown_call(holder->site));
    if (flow.may_return && !only_binds)
        return;
    chain->depth = 0;
    continuations_take(all, words, flow, only_binds ? 1 : 2, chain);
    size_t own = chain->depth > 0 && chain->sites[0]->image == holder->site->image &&
                 chain->sites[0]->address == holder->site->procedure;
    if (chain->depth > own)
        insert(all->walk->stack, holder->index + 1, chain->sites + own, chain->depth - own);
}

static void add_inferred(const Walk *walk, const StackTop *top) {
    Continuations all;
    if (!top->first_frame || !continuations_load(&all, walk))
        return;
    Holder holders[MAX_HOLDERS];
    size_t count = 0;
    if (top->leaf)
        holders[count++] =
            (Holder){top->leaf, snapshot_view_from(walk->view, top->registers.values[STG_SP]),
                     top->index - 1};
    count += list_frames(walk, top, holders + count);
    SiteStack chain = {0};
    for (size_t i = count; i-- > 0;)
        add_chain(&all, top, &holders[i], holders + count, &chain);
    g_free(chain.sites);
}

// A thunk of the runtime's own only applies its first field, whose code comes next.
static Site *applied_function(const Walk *walk) {
    Applied applied = SNAPSHOT_GET(walk->view->snapshot, Applied);
    for (size_t i = 0; i < MAX_APPLIED_STEPS; i++) {
        Site *site = applied.codes[i] ? walk_closure_site(walk, applied.codes[i]) : NULL;
        if (site && !site->in_runtime)
            return site;
    }
    return NULL;
}

void callers_add(const Walk *walk, const StackTop *top) {
    size_t depth = walk->stack->depth;
    add_inferred(walk, top);
    if (!top->leaf || !snapshot_region(walk->view->snapshot, REGION_Applied).bytes.data)
        return;
    // This leaves a hint, so that R1 is not read again where nothing is applied.
    flow_of_running(walk, top);
    Site *applied = apply_code_around(top->leaf) != NOT_APPLY_CODE ? applied_function(walk) : NULL;
    if (!applied)
        return;
    // It takes the place of its own closure, if that starts the chain.
    Site **next = &walk->stack->sites[top->index];
    if (walk->stack->depth > depth && (*next)->kind == SITE_INFERRED &&
        (*next)->address == applied->address)
        *next = applied;
    else
        insert(walk->stack, top->index, &applied, 1);
}
