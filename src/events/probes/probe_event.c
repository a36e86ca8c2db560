#include "events/probes/probe_event.h"

#include "base/clock.h"
#include "base/log.h"
#include "profile/probe_frames.h"

#include <errno.h>
#include <signal.h>

// After this long, the snapshots of a window have all reached the main thread.
#define SNAPSHOT_DELAY (500 * MILLISECOND)

// One event's probes in one process.
typedef struct {
    pid_t pid;
    GPtrArray *files;
    GArray *points;          // NULL while the files' names are being searched for
    ProbeBudget *budget;     // NULL unless the probes have been placed
    TrackedProcess *tracked; // NULL until the collector knows the process, and after it forgets it
    uint64_t checked_map;
    Estimator estimator;
} Attachment;

static void attachment_destroy(void *pointer) {
    Attachment *attachment = pointer;
    probe_budget_destroy(attachment->budget);
    estimator_clear(&attachment->estimator);
    g_clear_pointer(&attachment->points, g_array_unref);
    g_ptr_array_unref(attachment->files);
    g_free(attachment);
}

static Attachment *attachment_of(const ProbeEvent *self, pid_t pid) {
    return g_hash_table_lookup(self->attachments, as_key((uint64_t)pid));
}

static Attachment *add_attachment(ProbeEvent *self, pid_t pid, GPtrArray *files) {
    Attachment *attachment = g_new(Attachment, 1);
    *attachment = (Attachment){pid, files};
    g_hash_table_insert(self->attachments, as_key((uint64_t)pid), attachment);
    return attachment;
}

static const char *name_of(const ProbeEvent *self) {
    return self->type->other_way ? EVENT_MARKERS : self->setup->request->name;
}

static double budget_percent(const ProbeEvent *self) {
    double chosen = self->setup->options->probe_budget;
    return chosen > 0 ? chosen : DEFAULT_PROBE_BUDGET;
}

static void refuse(ProbeEvent *self, pid_t pid, GError *error) {
    const char *other_way = self->type->other_way;
    // A program that forks workers, or that a script runs again and again, fails the same way each
    // time.
    if (!self->last_refusal || strcmp(self->last_refusal->message, error->message) != 0)
        log_notice("no %s from process %d: %s%s%s", name_of(self), pid, error->message,
                   other_way ? ", or " : "", or_empty(other_way));
    g_clear_error(&self->last_refusal);
    self->last_refusal = error;
}

// A child is a copy of its parent from its fork until it runs another program, often for a moment.
static bool is_copy_of_another(const ProbeEvent *self, const Attachment *attachment) {
    ImageCache *images = symbolizer_images(self->symbolizer);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, self->attachments);
    for (const Attachment *other; g_hash_table_iter_next(&iterator, NULL, (void **)&other);) {
        if (other != attachment && other->budget &&
            !program_files_are_displaced(images, other->files, NULL, attachment->files))
            return true;
    }
    return false;
}

static void arm(ProbeEvent *self, Attachment *attachment) {
    if (!self->is_enabled || !attachment->points || attachment->points->len == 0)
        return;
    ProbePlan plan = {attachment->pid, attachment->points, self->setup->trigger,
                      budget_percent(self), self->type->other_way};
    ImageCache *images = symbolizer_images(self->symbolizer);
    if (self->type->is_in_haskell)
        plan.allocation_counter =
            program_files_layout(images, attachment->files).capability_allocated;
    GError *error = NULL;
    probe_budget_destroy(attachment->budget);
    attachment->budget = probe_budget_start(self->costs, &plan, &error);
    self->has_placed |= attachment->budget != NULL;
    if (error && error->code == ERROR_UNAVAILABLE && is_copy_of_another(self, attachment))
        g_error_free(error);
    else if (error)
        refuse(self, attachment->pid, error);
}

// False if it may not wait, and a search is still under way.
static bool await_names(ProbeEvent *self, const GPtrArray *files, bool may_wait) {
    ImageCache *images = symbolizer_images(self->symbolizer);
    const MappedFile *runtime = program_files_runtime(images, files);
    bool are_known = true;
    FOR_EACH (MappedFile *, file, files) {
        Image *image = image_cache_image(images, file);
        if (!image->index ||
            (!self->type->needs_all_names &&
             (file != runtime || binary_section(image->index->binary, ".symtab").handle)))
            continue;
        if (may_wait)
            symbolizer_wait_for(self->symbolizer, image);
        are_known &= !symbolizer_is_searching(self->symbolizer, image);
    }
    return are_known;
}

static bool find_points(ProbeEvent *self, Attachment *attachment, GError **error) {
    attachment->points = probe_points_create();
    if (self->type->find(self, attachment->files, attachment->points, error))
        return true;
    g_array_set_size(attachment->points, 0);
    return false;
}

static void place_when_named(ProbeEvent *self, Attachment *attachment) {
    if (attachment->points || !await_names(self, attachment->files, false))
        return;
    GError *error = NULL;
    if (!find_points(self, attachment, &error)) {
        refuse(self, attachment->pid, error);
        return;
    }
    arm(self, attachment);
    if (attachment->budget && self->setup->command && !self->has_told_of_delay &&
        !is_copy_of_another(self, attachment)) {
        self->has_told_of_delay = true;
        log_notice("process %d was already running when its probes were placed, so its first %s "
                   "may be missing; to have them, start it directly",
                   attachment->pid, name_of(self));
    }
}

static void tell_of_gaps(ProbeEvent *self) {
    if (self->has_told_of_gaps)
        return;
    self->has_told_of_gaps = true;
    const char *other_way = self->type->other_way;
    log_notice("the probe for %s would slow the program by more than %g%%, so it is armed only "
               "part of the time and %s; raise --probe-budget%s%s",
               name_of(self), budget_percent(self),
               other_way ? "some are missed" : "its counts are estimates", other_way ? ", or " : "",
               or_empty(other_way));
}

static void fill_gaps(ProbeEvent *self, Attachment *attachment, uint64_t time) {
    const Emitter *emitter = self->setup->emitter;
    ProbeGap gap;
    while (attachment->budget && attachment->tracked &&
           probe_budget_take_gap(attachment->budget, time, &gap)) {
        if (emitter->stop_time && gap.end > emitter->stop_time) {
            if (gap.start >= emitter->stop_time)
                continue;
            gap.missed *= (double)(emitter->stop_time - gap.start) / (double)(gap.end - gap.start);
            gap.end = emitter->stop_time;
        }
        tell_of_gaps(self);
        self->has_missed_an_end |= gap.has_exit;
        g_auto(MetricSet) set = metric_set_make(TOPIC_PROBE_GAP, &attachment->tracked->sampled,
                                                emitter_time(emitter, gap.start));
        metric_set_add(&set, name_of(self), gap.end - gap.start, NULL);
        if (!self->type->other_way)
            metric_set_add(&set, METRIC_MISSED, (uint64_t)gap.missed, NULL);
        if (gap.is_rough && !self->type->other_way)
            metric_set_add(&set, METRIC_IS_ROUGH, 1, NULL);
        emitter_send_metrics(emitter, &set);
        estimator_fill(&attachment->estimator, &gap, self->setup, attachment->tracked);
    }
}

// The files of a command were a guess, and a process may since have run another program.
static void check_files(ProbeEvent *self, Attachment *attachment) {
    const CodeMap *map = attachment->tracked->map;
    if (attachment->checked_map == map->serial)
        return;
    attachment->checked_map = map->serial;
    g_autoptr(GPtrArray) files = program_files_of_map(map);
    if (!program_files_are_displaced(symbolizer_images(self->symbolizer), attachment->files,
                                     attachment->points, files))
        return;
    g_clear_pointer(&attachment->budget, probe_budget_destroy);
    g_clear_pointer(&attachment->points, g_array_unref);
    g_ptr_array_unref(attachment->files);
    attachment->files = g_steal_pointer(&files);
}

static void attach(Event *event, TrackedProcess *tracked) {
    ProbeEvent *self = (ProbeEvent *)event;
    if (!self->costs)
        return;
    pid_t pid = tracked->process->pid;
    Attachment *attachment = attachment_of(self, pid);
    if (!attachment)
        attachment = add_attachment(self, pid, program_files_of_map(tracked->map));
    attachment->tracked = tracked;
    check_files(self, attachment);
    place_when_named(self, attachment);
}

static void give_capabilities(const Attachment *attachment) {
    const Runtime *runtime = attachment->tracked->runtime;
    if (attachment->budget && runtime)
        probe_budget_set_capabilities(attachment->budget, runtime->capabilities,
                                      runtime->capability_count);
}

static void take(Event *event, TrackedProcess *tracked, Capture *capture) {
    ProbeEvent *self = (ProbeEvent *)event;
    Attachment *attachment = attachment_of(self, tracked->process->pid);
    if (attachment) {
        attachment->tracked = tracked;
        fill_gaps(self, attachment, capture->snapshot->time);
        if (attachment->estimator.snapshots++ == 0 && tracked_runtime(tracked))
            give_capabilities(attachment);
    }
    SnapshotView *view = &self->setup->emitter->builder.view;
    snapshot_view_load(view, capture->snapshot);
    ProbeHit hit;
    if (probe_hit_read(view, &hit))
        self->type->take(self, tracked, capture, &hit);
}

void probe_event_count(ProbeEvent *event, const TrackedProcess *tracked, Occurrence *occurrence) {
    Attachment *attachment = attachment_of(event, tracked->process->pid);
    if (attachment && budget_percent(event) < 100)
        estimator_add(&attachment->estimator, occurrence);
}

void probe_event_send(ProbeEvent *event, const TrackedProcess *tracked, Occurrence *occurrence) {
    probe_event_count(event, tracked, occurrence);
    occurrence_send(occurrence, event->setup, tracked, occurrence->time, 1);
}

void probe_event_update(Event *event) {
    ProbeEvent *self = (ProbeEvent *)event;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, self->attachments);
    for (Attachment *attachment; g_hash_table_iter_next(&iterator, NULL, (void **)&attachment);) {
        fill_gaps(self, attachment, clock_now() - SNAPSHOT_DELAY);
        if (kill(attachment->pid, 0) == 0 || errno != ESRCH) {
            if (attachment->tracked) {
                check_files(self, attachment);
                give_capabilities(attachment);
            }
            place_when_named(self, attachment);
        } else if (!attachment->tracked) {
            g_hash_table_iter_remove(&iterator);
        }
    }
}

void probe_event_forget(Event *event, TrackedProcess *tracked) {
    ProbeEvent *self = (ProbeEvent *)event;
    Attachment *attachment = attachment_of(self, tracked->process->pid);
    if (!attachment || attachment->tracked != tracked)
        return;
    fill_gaps(self, attachment, UINT64_MAX);
    estimator_clear(&attachment->estimator);
    attachment->tracked = NULL;
}

static void set_enabled(Event *event, bool enabled) {
    ProbeEvent *self = (ProbeEvent *)event;
    self->is_enabled = enabled;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, self->attachments);
    for (Attachment *attachment; g_hash_table_iter_next(&iterator, NULL, (void **)&attachment);) {
        if (enabled)
            arm(self, attachment);
        else if (attachment->budget)
            probe_budget_stop(attachment->budget);
    }
    // An empty profile must not pass for a program that never did the thing.
    if (!enabled && !self->has_placed && self->last_refusal && !self->type->other_way &&
        !event->failure)
        event->failure = g_steal_pointer(&self->last_refusal);
}

void probe_event_destroy(Event *event) {
    ProbeEvent *self = (ProbeEvent *)event;
    g_hash_table_unref(self->attachments);
    g_hash_table_unref(self->callees);
    probe_costs_unref(self->costs);
    g_clear_error(&self->last_refusal);
    g_free(self);
}

// For the programs that were chosen, so that errors come before the recording, and its start is
// not missed. It is enough that one of them has the points.
static bool prepare(ProbeEvent *self, GError **error) {
    const Target *target = &self->setup->sampling->target;
    g_autoptr(GError) refusal = NULL;
    bool has_points = false;
    for (size_t i = 0; i < target->pid_count; i++) {
        g_autoptr(CodeMap) map = self->setup->command ? NULL : code_map_read(target->pids[i]);
        ImageCache *images = symbolizer_images(self->symbolizer);
        g_autoptr(GPtrArray) files = map ? program_files_of_map(map) : NULL;
        if (self->setup->command)
            files = program_files_of_command(images, self->setup->command);
        if (!files || !program_files_runtime(images, files))
            continue;
        Attachment *attachment = add_attachment(self, target->pids[i], g_steal_pointer(&files));
        await_names(self, attachment->files, true);
        g_clear_error(&refusal);
        has_points |= find_points(self, attachment, &refusal);
        if (refusal && (self->type->other_way || target->pid_count > 1))
            refuse(self, attachment->pid, g_error_copy(refusal));
    }
    if (has_points || !refusal || self->type->other_way)
        return true;
    g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}

static bool open_probes(ProbeEvent *self, GError **error) {
    const Sampler *sampler = self->setup->sampler;
    g_autoptr(GError) refusal = NULL;
    if (sampler_uses_bpf(sampler))
        self->costs = probe_costs_open(sampler_backend(sampler), &refusal);
    else
        fail(&refusal, "probes need the BPF sampler, and root; %s",
             self->setup->sampling->choice == SAMPLER_PTRACE ? "use sudo without --sampler ptrace"
                                                             : "use sudo, on Linux 6.1 or later");
    if (self->costs)
        return prepare(self, error);
    if (!self->type->other_way)
        return fail(error, "-e %s cannot be recorded: %s", name_of(self), refusal->message);
    log_notice("no markers: %s, or %s", refusal->message, self->type->other_way);
    return true;
}

Event *probe_event_start(ProbeEvent *self, const EventSetup *setup, const ProbeType *type,
                         GError **error) {
    Event *event = &self->event;
    event->take = take;
    event->attach = attach;
    event->set_enabled = set_enabled;
    event->update = event->update ? event->update : probe_event_update;
    event->forget = event->forget ? event->forget : probe_event_forget;
    event->destroy = event->destroy ? event->destroy : probe_event_destroy;
    self->setup = setup;
    self->type = type;
    self->symbolizer = setup->emitter->builder.symbolizer;
    self->attachments = g_hash_table_new_full(NULL, NULL, NULL, attachment_destroy);
    self->callees = g_hash_table_new(NULL, NULL);
    if (open_probes(self, error))
        return event;
    event->destroy(event);
    return NULL;
}
