#include "unwind/continuations.h"

#include "capture/hints.h"

#define LONGEST_SIDE_CHAIN 6

typedef struct {
    const uint64_t *words;
    Flow flow;              // has no bit for a word that is not there
    const Closure *closure; // NULL for running code or a frame
} Holder;

#define FOR_EACH_BIT(number, set)                                                                  \
    for (uint64_t rest = (set), number; rest && (number = (uint64_t)__builtin_ctzll(rest), true);  \
         rest &= rest - 1)

static uint8_t *slot_of(Continuations *all, uint64_t address) {
    size_t at = address / (2 * (size_t)WORD);
    for (;; at++) {
        uint8_t *slot = &all->slots[at % sizeof all->slots];
        if (!*slot || all->closures[*slot - 1].copy->address == address)
            return slot;
    }
}

static Closure *find(Continuations *all, uint64_t pointer) {
    uint8_t slot = pointer ? *slot_of(all, untag(pointer)) : 0;
    return slot ? &all->closures[slot - 1] : NULL;
}

const Closure *continuations_find(Continuations *all, uint64_t pointer) {
    return find(all, pointer);
}

static bool is_function(const Closure *closure) {
    return type_is_function(closure->code->closure.type);
}

static bool has_code(const Closure *closure) {
    return type_has_own_code(closure->code->closure.type) ||
           closure->code->closure.type == TYPE_PAP;
}

static uint32_t arity_of(const Closure *closure) {
    return closure ? closure->code->closure.arity : 0;
}

// A partial application holds a function and its first arguments.
static Flow flow_of(const Continuations *all, Site *code) {
    uint64_t function =
        1ULL << (all->walk->view->snapshot->header_extra + PAP_FUNCTION) / WORD % FLOW_BITS;
    if (code->closure.type == TYPE_PAP)
        return (Flow){function, -(function << 2)};
    return type_has_own_code(code->closure.type) ? site_flow(code, FLOW_OF_CLOSURE) : (Flow){0};
}

static Holder holder_of(const Continuations *all, const Closure *closure) {
    Flow flow = flow_of(all, closure->code);
    uint64_t copied = (1ULL << closure->copy->word_count) - 1;
    // A partial application's flow has bits for any number of arguments.
    if (closure->code->closure.type != TYPE_PAP || closure->copy->word_count == MAX_CLOSURE_WORDS)
        flow.passed |= flow.passed >> MAX_CLOSURE_WORDS ? FLOW_UNSEEN : 0;
    return (Holder){(const uint64_t *)closure->copy->words, flow_within(flow, copied), closure};
}

static void leave_hint(const Continuations *all, const Closure *closure) {
    Flow flow = flow_of(all, closure->code);
    uint64_t wanted = (flow.called | flow.passed) & ((1ULL << MAX_CLOSURE_WORDS) - 1);
    if (closure->code->closure.type != TYPE_PAP)
        hints_put(HINT_OF_CLOSURE, closure->copy->words[0],
                  wanted | (uint64_t)g_bit_storage(wanted) << MAX_CLOSURE_WORDS);
}

bool continuations_load(Continuations *out, const Walk *walk) {
    Cursor cursor = cursor_over(snapshot_region(walk->view->snapshot, REGION_ClosureCopy).bytes);
    if (cursor.remaining == 0)
        return false;
    out->walk = walk;
    out->count = 0;
    memset(out->slots, 0, sizeof out->slots);
    while (out->count < MAX_COPIED_CLOSURES) {
        const ClosureCopy *copy = (const void *)cursor_bytes(&cursor, sizeof *copy).data;
        if (cursor.failed || (uintptr_t)copy % WORD != 0 ||
            copy->word_count - 1 >= MAX_CLOSURE_WORDS ||
            !cursor_bytes(&cursor, copy->word_count * WORD).data)
            break;
        Site *code = image_cache_find(walk->images, walk->map, copy->words[0], SITE_STG);
        uint8_t *slot = slot_of(out, copy->address);
        if (!code || *slot)
            continue;
        out->closures[out->count] = (Closure){copy, code};
        leave_hint(out, &out->closures[out->count]);
        *slot = (uint8_t)++out->count;
    }
    return true;
}

// What was not copied is taken for a function: a tagged pointer, or a word that was out of reach.
static bool hands_on_function(Continuations *all, const Holder *holder) {
    FOR_EACH_BIT (i, holder->flow.passed & ~FLOW_UNSEEN) {
        const Closure *field = find(all, holder->words[i]);
        if (field ? field != holder->closure && is_function(field)
                  : holder->closure && holder->words[i] % WORD != 0)
            return true;
    }
    return holder->flow.passed & FLOW_UNSEEN;
}

// An action takes its continuations as arguments, so it has more of those than they have.
static bool is_link(const Holder *holder, uint64_t word, const Closure *field, bool hands_on) {
    if (!(holder->flow.called >> word & 1) || !hands_on)
        return true;
    return holder->closure ? is_function(field) && arity_of(field) <= arity_of(holder->closure)
                           : holder->flow.passed >> word & 1;
}

static Closure *longest_chain(Continuations *all, const Holder *holder) {
    bool hands_on = hands_on_function(all, holder);
    Closure *best = NULL;
    FOR_EACH_BIT (i, holder->flow.called | holder->flow.passed) {
        Closure *field = find(all, holder->words[i]);
        if (!field || !has_code(field) || !is_link(holder, i, field, hands_on))
            continue;
        if (field->state == CLOSURE_UNSEEN) {
            field->state = CLOSURE_SEEN;
            Holder next = holder_of(all, field);
            field->next = longest_chain(all, &next);
            field->length = (uint16_t)(1 + (field->next ? field->next->length : 0));
        }
        // A thunk that is only passed on may be a result, unless it leads to a continuation.
        if (!is_function(field) && !(holder->flow.called >> i & 1) && !field->next)
            continue;
        // One that is still being measured, in a circle, has no length yet.
        if (field->length > (best ? best->length : 0))
            best = field;
    }
    return best;
}

// Where `>>=` was not inlined, each link is the library's own, and only what it calls next is the
// caller's: the rest of a `do` block. A link that holds such a thunk directly was compiled with it,
// and needs none.
static Closure *called_next(Continuations *all, const Closure *closure) {
    Holder holder = holder_of(all, closure);
    bool hands_on = hands_on_function(all, &holder);
    FOR_EACH_BIT (i, holder.flow.called) {
        Closure *field = find(all, holder.words[i]);
        if (field && has_code(field) && field->state < CLOSURE_IN_CHAIN &&
            (is_function(field) ? arity_of(field) <= arity_of(closure)
                                : !hands_on || field->code->in_runtime))
            return field;
    }
    return NULL;
}

// A thunk that applies an action to continuations has not begun either. The compiler may have
// inlined that action, and then names the thunk after it.
static void push(Continuations *all, Closure *closure, SiteStack *out) {
    closure->state = CLOSURE_IN_CHAIN;
    const Site *code = closure->code;
    Holder holder = holder_of(all, closure);
    if (!code->in_runtime && (is_function(closure) || !hands_on_function(all, &holder)))
        site_stack_push(out, image_site(code->image, code->address, SITE_INFERRED));
}

void continuations_take(Continuations *all, const uint64_t *words, Flow flow, size_t shortest,
                        SiteStack *out) {
    Closure *first = longest_chain(all, &(Holder){words, flow});
    if (!first || first->length < shortest)
        return;
    for (Closure *link = first; link && link->state == CLOSURE_SEEN; link = link->next)
        link->state = CLOSURE_IN_CHAIN;
    for (Closure *link = first; link && link->state == CLOSURE_IN_CHAIN; link = link->next) {
        push(all, link, out);
        Closure *side = link;
        for (int i = 0; i < LONGEST_SIDE_CHAIN && (side = called_next(all, side)); i++)
            push(all, side, out);
    }
    for (size_t i = 0; i < all->count; i++) {
        if (all->closures[i].state != CLOSURE_UNSEEN)
            all->closures[i].state = CLOSURE_TAKEN;
    }
}
