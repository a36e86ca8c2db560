#include "names/recovery/search_jobs.h"

#include "base/files.h"
#include "base/scheduling.h"

#include <malloc.h>

// More than one, so that a search that stalls does not hold up those of other programs.
#define CONCURRENT_SEARCHES 3

struct SearchJob {
    MappedFile *file;
    char *version;
    char *way;
    FoundNames found;
    atomic_bool is_cancelled;
    atomic_bool is_finished;
};

struct SearchJobs {
    const SymbolSources *sources;
    GThreadPool *pool;
};

static void job_clear(void *pointer) {
    SearchJob *job = pointer;
    found_names_clear(&job->found);
    mapped_file_unref(job->file);
    g_free(job->version);
    g_free(job->way);
}

static void run(void *pointer, void *sources) {
    SearchJob *job = pointer;
    thread_run_in_background();
    Binary *binary = job->is_cancelled ? NULL : binary_open(job->file->fd);
    if (binary) {
        NameQuery query = {binary, job->version, job->way, job->file->root,
                           job->file->status.st_uid};
        job->found = name_search(&query, sources, &job->is_cancelled);
    }
    binary_destroy(binary);
    malloc_trim(0);
    job->is_finished = true;
    g_atomic_rc_box_release_full(job, job_clear);
}

SearchJobs *search_jobs_create(const SymbolSources *sources) {
    SearchJobs *jobs = g_new(SearchJobs, 1);
    *jobs = (SearchJobs){sources,
                         g_thread_pool_new(run, (void *)sources, CONCURRENT_SEARCHES, true, NULL)};
    return jobs;
}

void search_jobs_destroy(SearchJobs *jobs) {
    if (jobs && jobs->pool)
        g_thread_pool_free(jobs->pool, false, true);
    g_free(jobs);
}

SearchJob *search_jobs_start(SearchJobs *jobs, const Image *image) {
    if (!image->index || !jobs->pool)
        return NULL;
    g_autofree char *version = code_index_ghc_version(image->index);
    const char *way = image->index->runtime ? image->index->runtime->way : NULL;
    if (!name_search_may_help(&(NameQuery){image->index->binary, version, way}, jobs->sources))
        return NULL;
    SearchJob *job = g_atomic_rc_box_new0(SearchJob);
    job->file = mapped_file_ref(image->file);
    job->version = g_steal_pointer(&version);
    job->way = g_strdup(way);
    g_thread_pool_push(jobs->pool, g_atomic_rc_box_acquire(job), NULL);
    return job;
}

bool search_job_take(SearchJob *job, FoundNames *out) {
    if (!job->is_finished)
        return false;
    *out = job->found;
    job->found = (FoundNames){0};
    return true;
}

void search_job_release(SearchJob *job) {
    if (!job)
        return;
    job->is_cancelled = true;
    g_atomic_rc_box_release_full(job, job_clear);
}
