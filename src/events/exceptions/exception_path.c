// One exception is often raised several times. `bracket` and `finally` catch it, clean up and raise
// it again, as does a `catch` for another type, and the I/O library adds the file's name that way.
// Its address cannot tell that: collections move it, and constants are thrown again and again.
//
// The stack can. To run a handler, stg_raisezh (rts/Exception.cmm) pops everything down to and
// including the catch frame, masks asynchronous exceptions, and pushes a frame that unmasks them if
// they were unmasked. A handler that passes the exception on does so last. So it raises on exactly
// that stack, while masked.
//
// From GHC 9.12, `catch` runs a handler under one more catch frame, which adds a note to whatever
// the handler throws. So there it raises on that frame, with the same stack below.
#include "events/exceptions/exception_path.h"

#define FINGERPRINTED_FRAMES 32

// The runtime adds, rewrites and removes these as it pleases. And whether a frame gets inferred
// callers depends on how far it is from the top.
static bool is_transient(const Site *site) {
    return site->kind == SITE_INFERRED || site->shape.type == TYPE_UPDATE_FRAME ||
           site->shape.type == TYPE_UNDERFLOW_FRAME;
}

static size_t skip_transient(const SiteStack *stack, size_t at) {
    while (at < stack->depth && is_transient(stack->sites[at]))
        at++;
    return at;
}

static uint64_t fingerprint(const SiteStack *stack, size_t from) {
    uint64_t hash = 1;
    size_t at = skip_transient(stack, from);
    for (int i = 0; i < FINGERPRINTED_FRAMES && at < stack->depth; i++) {
        hash = (hash ^ stack->sites[at]->address) * UINT64_C(0x9e3779b97f4a7c15);
        at = skip_transient(stack, at + 1);
    }
    return hash;
}

// An exception stops at `atomically` too, which checks the transaction and then raises it again.
static bool is_handler(const Site *site) {
    return site->shape.type == TYPE_CATCH_FRAME || site->shape.type == TYPE_CATCH_STM_FRAME ||
           site->shape.type == TYPE_ATOMICALLY_FRAME;
}

// `main` and `forkIO` each put one handler at the very bottom of their thread.
static bool is_bottom(const SiteStack *stack, size_t from) {
    for (size_t at = from; at < stack->depth; at++) {
        const Site *site = stack->sites[at];
        if (site->shape.type == TYPE_STOP_FRAME)
            return true;
        if (!site->in_runtime || is_handler(site))
            break;
    }
    return false;
}

RaisePlace raise_place_of(const SiteStack *stack, bool is_asynchronous) {
    size_t first = skip_transient(stack, 0);
    RaisePlace place = {fingerprint(stack, 0)};
    if (first < stack->depth && stack->sites[first]->in_runtime && !is_handler(stack->sites[first]))
        place.without_first = fingerprint(stack, first + 1);
    // An asynchronous exception aborts a transaction, whose handlers do not see it.
    size_t handler = 0;
    while (handler < stack->depth &&
           (is_asynchronous ? stack->sites[handler]->shape.type != TYPE_CATCH_FRAME
                            : !is_handler(stack->sites[handler])))
        handler++;
    if (handler == stack->depth) {
        place.is_uncaught = handler > 0 && is_bottom(stack, handler - 1);
        return place;
    }
    place.below_handler = fingerprint(stack, handler + 1);
    size_t next = skip_transient(stack, handler + 1);
    if (handler == first && stack->sites[handler]->shape.type == TYPE_CATCH_FRAME) {
        place.without_handler[0] = place.below_handler;
        if (next < stack->depth && stack->sites[next]->in_runtime &&
            !is_handler(stack->sites[next]))
            place.without_handler[1] = fingerprint(stack, next + 1);
    }
    place.from_handler = is_asynchronous ? fingerprint(stack, handler) : 0;
    place.handler_masks = stack->sites[handler]->shape.type == TYPE_CATCH_FRAME;
    place.is_uncaught = place.handler_masks && is_bottom(stack, handler + 1);
    place.is_bare = place.is_uncaught && stack->sites[handler + 1]->shape.type == TYPE_STOP_FRAME;
    return place;
}

bool raise_is_rethrow(const RaisePlace *earlier, const RaisePlace *later, bool is_masked,
                      bool annotates) {
    if (!earlier->below_handler)
        return false;
    if (!earlier->handler_masks)
        return later->whole == earlier->below_handler;
    // Before GHC 9.6.4, raiseAsync leaves the catch frame, and has the thread raise the exception.
    return is_masked &&
           (later->whole == earlier->below_handler || later->whole == earlier->from_handler ||
            later->without_first == earlier->below_handler ||
            (annotates && (later->without_handler[0] == earlier->below_handler ||
                           later->without_handler[1] == earlier->below_handler)));
}
