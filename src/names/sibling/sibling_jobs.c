#include "names/sibling/sibling_jobs.h"

#include "base/log.h"
#include "names/sibling/sibling_search.h"

struct SiblingJob {
    MappedFile *file;
    Sibling *found;
    SiblingVerdicts *verdicts;
    atomic_bool is_cancelled;
    atomic_bool is_finished;
};

static void job_clear(void *pointer) {
    SiblingJob *job = pointer;
    sibling_destroy(job->found);
    g_hash_table_unref(job->verdicts);
    mapped_file_unref(job->file);
}

// It opens the file again, since libelf's handles cannot be shared between threads.
static void run(void *pointer, void *sources) {
    SiblingJob *job = pointer;
    Binary *binary = job->is_cancelled ? NULL : binary_open(job->file->fd);
    g_autoptr(CodeIndex) index = binary ? code_index_create(binary) : NULL;
    g_autofree char *name = g_path_get_basename(job->file->path);
    if (index)
        job->found = sibling_find(sources, index, name, job->verdicts);
    job->is_finished = true;
    g_atomic_rc_box_release_full(job, job_clear);
}

GThreadPool *sibling_jobs_create(const SymbolSources *sources) {
    return sources->paths ? g_thread_pool_new(run, (void *)sources, 1, true, NULL) : NULL;
}

SiblingJob *sibling_jobs_start(GThreadPool *jobs, const Image *image) {
    g_autofree char *version = jobs && image->index ? code_index_ghc_version(image->index) : NULL;
    if (!version)
        return NULL;
    SiblingJob *job = g_atomic_rc_box_new0(SiblingJob);
    job->file = mapped_file_ref(image->file);
    job->verdicts = sibling_verdicts_create();
    g_thread_pool_push(jobs, g_atomic_rc_box_acquire(job), NULL);
    return job;
}

bool sibling_job_take(SiblingJob *job, Sibling **out) {
    if (!job->is_finished)
        return false;
    *out = g_steal_pointer(&job->found);
    g_autofree char *description = *out ? sibling_describe(*out) : NULL;
    if (description)
        log_notice("%s", description);
    sibling_verdicts_tell(job->verdicts);
    return true;
}

void sibling_job_release(SiblingJob *job) {
    if (!job)
        return;
    job->is_cancelled = true;
    g_atomic_rc_box_release_full(job, job_clear);
}
