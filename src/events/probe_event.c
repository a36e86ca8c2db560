#include "events/probe_event.h"

#include "base/clock.h"
#include "base/log.h"
#include "process/descendants.h"
#include "profile/probe_frames.h"

#define USUAL_CYCLE (200 * MILLISECOND)
// Until then, a function that is not found may be in a library that has yet to be loaded.
#define LOADING_TIME (300 * MILLISECOND)

// One event's probes in one process.
typedef struct {
    pid_t pid;
    TrackedProcess *tracked; // NULL until the collector knows the process, and after it forgets it
    uint64_t checked_map;    // whose files have been given their points
    uint64_t checked_at;
    bool is_unprobed;                  // since then, though it may do what is counted
    GError *refusal;                   // that has yet to be told
    uint64_t told_until[PROBE_GROUPS]; // the end of the last gap that was recorded
} Attachment;

static void attachment_destroy(void *pointer) {
    Attachment *attachment = pointer;
    g_clear_error(&attachment->refusal);
    g_free(attachment);
}

static Attachment *attachment_of(const ProbeEvent *self, pid_t pid) {
    Attachment *attachment = g_hash_table_lookup(self->attachments, as_key((uint64_t)pid));
    if (!attachment) {
        attachment = g_new(Attachment, 1);
        *attachment = (Attachment){pid};
        g_hash_table_insert(self->attachments, as_key((uint64_t)pid), attachment);
    }
    return attachment;
}

static const char *name_of(const ProbeEvent *self) {
    return self->type->other_way ? EVENT_MARKERS : self->setup->request->name;
}

static double budget_percent(const ProbeEvent *self) {
    double chosen = self->setup->options->probe_budget;
    return chosen > 0 ? chosen : DEFAULT_PROBE_BUDGET;
}

// Takes over the error.
static void refuse(ProbeEvent *self, pid_t pid, GError *error) {
    if (!error)
        return;
    const char *other_way = self->type->other_way;
    // A program that forks workers, or that a script runs again and again, fails the same way each
    // time.
    if (!self->type->is_optional &&
        (!self->last_refusal || strcmp(self->last_refusal->message, error->message) != 0))
        log_notice("no %s from process %d: %s%s%s", name_of(self), pid, error->message,
                   other_way ? ", or " : "", or_empty(other_way));
    g_clear_error(&self->last_refusal);
    self->last_refusal = error;
}

// Returns false if the process has had them only from now on.
static bool add_process(ProbeEvent *self, pid_t pid, uint64_t started, const ProgramPoints *program,
                        GError **error) {
    bool was_covered = true;
    bool is_placed = !program->refusal;
    if (program->refusal)
        g_propagate_error(error, g_error_copy(program->refusal));
    for (size_t i = 0; is_placed && i < PROBE_GROUPS && self->probes[i]; i++) {
        ProbeOrder order = {pid, program->groups[i], started, program->may_be_everywhere};
        is_placed = probe_add_process(self->probes[i], &order, &was_covered, error);
    }
    self->has_placed |= is_placed;
    return was_covered;
}

// Only the part that lies within the process's life and the recording. False if that is nothing.
static bool send_gap(ProbeEvent *self, const TrackedProcess *tracked, ProbeGap gap,
                     const char *what) {
    const Emitter *emitter = self->setup->emitter;
    gap.start = MAX(gap.start, MAX(tracked->process->started, emitter->enable_time));
    gap.end = emitter->stop_time ? MIN(gap.end, emitter->stop_time) : gap.end;
    gap.end = tracked->exit_time ? MIN(gap.end, tracked->exit_time) : gap.end;
    if (gap.start >= gap.end)
        return false;
    g_auto(MetricSet) set =
        metric_set_make(TOPIC_PROBE_GAP, &tracked->sampled, emitter_time(emitter, gap.start));
    metric_set_add(&set, name_of(self), gap.end - gap.start, what);
    emitter_send_metrics(emitter, &set);
    return true;
}

// With `now`, also one that lasts.
static void send_gaps(ProbeEvent *self, Attachment *attachment, uint64_t now) {
    const TrackedProcess *tracked = attachment->tracked;
    const char *other_way = self->type->other_way;
    for (size_t i = 0; i < PROBE_GROUPS && self->probes[i]; i++) {
        g_autoptr(GArray) gaps = probe_gaps(self->probes[i], attachment->told_until[i], now);
        FOR_EACH_ELEMENT (ProbeGap, gap, gaps) {
            gap->start = MAX(gap->start, attachment->told_until[i]);
            attachment->told_until[i] = gap->end;
            if (!send_gap(self, tracked, *gap, self->type->groups[i]))
                continue;
            self->has_missed_an_end |= tracked->exit_time
                                           ? tracked->exit_time <= gap->end
                                           : gap->end == now && process_is_gone(attachment->pid);
            if (!self->has_told_of_gaps && !self->type->is_optional)
                log_notice("the probe for %s would slow the program by more than %g%%, so it is "
                           "armed only part of the time and misses some; raise --probe-budget%s%s",
                           self->type->groups[i] ? self->type->groups[i] : name_of(self),
                           budget_percent(self), other_way ? ", or " : "", or_empty(other_way));
            self->has_told_of_gaps = true;
        }
    }
}

// A process may load libraries at any time.
static void place_when_named(ProbeEvent *self, Attachment *attachment) {
    const TrackedProcess *tracked = attachment->tracked;
    if (attachment->checked_map == tracked->map->serial)
        return;
    g_autoptr(GPtrArray) files = program_files_of_map(tracked->map);
    const ProgramPoints *program = point_cache_find(&self->points, files, false);
    if (!program)
        return;
    g_clear_error(&attachment->refusal);
    bool was_covered = add_process(self, attachment->pid, tracked->process->started, program,
                                   &attachment->refusal);
    if (!program->refusal && (tracked->exit_time || !process_may_be_followed(attachment->pid)))
        g_clear_error(&attachment->refusal); // it has ended, and the gap says so
    ProbeGap gap = {attachment->checked_at, clock_now()};
    attachment->checked_map = tracked->map->serial;
    attachment->checked_at = attachment->refusal ? gap.start : gap.end;
    // A program that lacks the function makes no calls of it.
    attachment->is_unprobed =
        attachment->refusal && !self->type->other_way &&
        !(program->refusal && g_str_has_prefix(name_of(self), EVENT_CALLS_PREFIX));
    if (was_covered || self->type->is_optional || !send_gap(self, tracked, gap, NULL) ||
        self->has_told_of_delay)
        return;
    self->has_told_of_delay = true;
    log_notice("process %d was already running when its probes were placed, so its first %s may "
               "be missing; to have them, start it directly",
               attachment->pid, name_of(self));
}

static void attach(Event *event, TrackedProcess *tracked) {
    ProbeEvent *self = (ProbeEvent *)event;
    if (!self->probes[0])
        return;
    Attachment *attachment = attachment_of(self, tracked->process->pid);
    if (attachment->tracked)
        probe_event_forget(event, attachment->tracked);
    *attachment = (Attachment){attachment->pid, tracked};
    place_when_named(self, attachment);
}

static Attachment *find_attachment(const ProbeEvent *self, const TrackedProcess *tracked) {
    Attachment *attachment =
        g_hash_table_lookup(self->attachments, as_key((uint64_t)tracked->process->pid));
    return attachment && attachment->tracked == tracked ? attachment : NULL;
}

void probe_event_update(Event *event) {
    ProbeEvent *self = (ProbeEvent *)event;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, self->attachments);
    for (Attachment *attachment; g_hash_table_iter_next(&iterator, NULL, (void **)&attachment);) {
        const TrackedProcess *tracked = attachment->tracked;
        if (tracked && self->is_enabled) {
            place_when_named(self, attachment);
            send_gaps(self, attachment, 0);
            if (clock_until(tracked->first_seen + LOADING_TIME) == 0)
                refuse(self, attachment->pid, g_steal_pointer(&attachment->refusal));
        }
        if ((tracked && !tracked->has_ended) || !process_is_gone(attachment->pid))
            continue;
        for (size_t i = 0; i < PROBE_GROUPS && self->probes[i]; i++)
            probe_remove_process(self->probes[i], attachment->pid);
        if (!tracked)
            g_hash_table_iter_remove(&iterator);
    }
}

void probe_event_flush(Event *event, TrackedProcess *tracked) {
    ProbeEvent *self = (ProbeEvent *)event;
    Attachment *attachment = find_attachment(self, tracked);
    if (attachment)
        send_gaps(self, attachment, clock_now());
}

void probe_event_forget(Event *event, TrackedProcess *tracked) {
    ProbeEvent *self = (ProbeEvent *)event;
    Attachment *attachment = find_attachment(self, tracked);
    if (!attachment)
        return;
    send_gaps(self, attachment, clock_now());
    // Without a checked map, its names were never found.
    if ((!attachment->checked_map || attachment->is_unprobed) && !self->type->is_optional)
        send_gap(self, tracked, (ProbeGap){attachment->checked_at, clock_now()}, NULL);
    refuse(self, attachment->pid, g_steal_pointer(&attachment->refusal));
    attachment->tracked = NULL;
}

static void set_enabled(Event *event, bool enabled) {
    ProbeEvent *self = (ProbeEvent *)event;
    self->is_enabled = enabled;
    for (size_t i = 0; i < PROBE_GROUPS && self->probes[i]; i++)
        probe_set_enabled(self->probes[i], enabled);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, self->attachments);
    for (Attachment *attachment; g_hash_table_iter_next(&iterator, NULL, (void **)&attachment);)
        refuse(self, attachment->pid, g_steal_pointer(&attachment->refusal));
    // An empty profile must not pass for a program that never did the thing.
    if (!enabled && !self->has_placed && self->last_refusal && !self->type->other_way &&
        !self->type->is_optional && !event->failure)
        event->failure = g_steal_pointer(&self->last_refusal);
}

void probe_event_destroy(Event *event) {
    ProbeEvent *self = (ProbeEvent *)event;
    for (size_t i = 0; i < PROBE_GROUPS; i++)
        probe_destroy(self->probes[i]);
    g_hash_table_unref(self->attachments);
    g_hash_table_unref(self->callees);
    point_cache_clear(&self->points);
    g_clear_error(&self->last_refusal);
    g_free(self);
}

static GPtrArray *programs_of(const ProbeEvent *self, pid_t pid) {
    ImageCache *images = symbolizer_images(self->symbolizer);
    if (self->setup->command)
        return program_files_of_command(images, self->setup->command);
    GPtrArray *programs = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(CodeMap) map = code_map_read(pid);
    g_autoptr(GPtrArray) files = map ? program_files_of_map(map) : NULL;
    if (files && program_files_runtime(images, files))
        g_ptr_array_add(programs, g_steal_pointer(&files));
    return programs;
}

// For the programs that were chosen, so that errors come before the recording, and its start is
// not missed. It is enough that one of them has the points. A shell may yet run others.
static bool prepare(ProbeEvent *self, GError **error) {
    const Target *target = &self->setup->sampling->target;
    g_autoptr(GArray) pids =
        process_descendants(target->pids, target->no_children ? 0 : target->pid_count);
    g_array_prepend_vals(pids, target->pids, (guint)target->pid_count);
    g_autoptr(GError) refusal = NULL;
    FOR_EACH_ELEMENT (const pid_t, pid, pids) {
        g_autoptr(GPtrArray) programs = programs_of(self, *pid);
        FOR_EACH (const GPtrArray *, files, programs) {
            g_clear_error(&refusal);
            add_process(self, attachment_of(self, *pid)->pid, 0,
                        point_cache_find(&self->points, files, true), &refusal);
        }
    }
    if (self->has_placed || !refusal || self->type->other_way || self->type->is_optional ||
        (self->setup->command && g_strv_contains((const char *const *)self->setup->command, "-c")))
        return true;
    g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}

static bool open_probes(ProbeEvent *self, GError **error) {
    const Sampler *sampler = self->setup->sampler;
    g_autoptr(GError) refusal = NULL;
    ProbePlan plan = {sampler_backend(sampler), budget_percent(self), self->setup->trigger,
                      self->type->cycle ? self->type->cycle : USUAL_CYCLE};
    if (sampler_uses_bpf(sampler))
        self->probes[0] = probe_create(&plan, &refusal);
    else
        fail(&refusal, "probes need the BPF sampler, and root; %s",
             self->setup->sampling->choice == SAMPLER_PTRACE ? "use sudo without --sampler ptrace"
                                                             : "use sudo, on Linux 6.1 or later");
    plan.never_closes = self->type->second_never_closes;
    if (self->probes[0] && self->type->groups[1])
        self->probes[1] = probe_create(&plan, NULL);
    if (self->probes[0])
        return prepare(self, error);
    if (self->type->other_way)
        log_notice("no markers: %s, or %s", refusal->message, self->type->other_way);
    return self->type->other_way || self->type->is_optional ||
           fail(error, "-e %s cannot be recorded: %s", name_of(self), refusal->message);
}

Event *probe_event_start(ProbeEvent *self, const EventSetup *setup, const ProbeType *type,
                         GError **error) {
    Event *event = &self->event;
    event->attach = attach;
    event->set_enabled = set_enabled;
    event->update = event->update ? event->update : probe_event_update;
    event->flush = event->flush ? event->flush : probe_event_flush;
    event->forget = event->forget ? event->forget : probe_event_forget;
    event->destroy = event->destroy ? event->destroy : probe_event_destroy;
    self->setup = setup;
    self->type = type;
    self->symbolizer = setup->emitter->builder.symbolizer;
    point_cache_init(&self->points, setup, type->find, type->needs_all_names);
    self->attachments = g_hash_table_new_full(NULL, NULL, NULL, attachment_destroy);
    self->callees = g_hash_table_new(NULL, NULL);
    if (open_probes(self, error))
        return event;
    event->destroy(event);
    return NULL;
}
