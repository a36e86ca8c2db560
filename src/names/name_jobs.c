#include "names/name_jobs.h"

#include "base/log.h"
#include "base/scheduling.h"
#include "names/sibling/sibling_search.h"

#include <malloc.h>

// More than one, so that a search that stalls does not hold up those of other programs.
#define CONCURRENT_JOBS 3

struct NameJob {
    NameJobKind kind;
    MappedFile *file;
    char *version;
    char *way;
    FoundNames found;
    Sibling *sibling;
    SiblingVerdicts *verdicts;
    atomic_bool is_cancelled;
    atomic_bool is_finished;
};

struct NameJobs {
    const SymbolSources *sources;
    GThreadPool *pool;
};

static void job_clear(void *pointer) {
    NameJob *job = pointer;
    found_names_clear(&job->found);
    sibling_destroy(job->sibling);
    g_hash_table_unref(job->verdicts);
    mapped_file_unref(job->file);
    g_free(job->version);
    g_free(job->way);
}

static void search(NameJob *job, const SymbolSources *sources) {
    // It opens the file again, since libelf's handles cannot be shared between threads.
    g_autoptr(Binary) binary = job->is_cancelled ? NULL : mapped_file_binary(job->file);
    if (binary && job->kind == JOB_RECOVERY) {
        NameQuery query = {binary, job->version, job->way, job->file->root,
                           job->file->status.st_uid};
        job->found = name_search(&query, sources, &job->is_cancelled);
    } else if (binary) {
        g_autoptr(CodeIndex) index = code_index_create(g_steal_pointer(&binary));
        g_autofree char *name = g_path_get_basename(job->file->path);
        job->sibling = sibling_find(sources, index, name, job->verdicts);
    }
}

static void run(void *pointer, void *sources) {
    NameJob *job = pointer;
    thread_run_in_background();
    search(job, sources);
    malloc_trim(0);
    job->is_finished = true;
    g_atomic_rc_box_release_full(job, job_clear);
}

NameJobs *name_jobs_create(const SymbolSources *sources) {
    NameJobs *jobs = g_new(NameJobs, 1);
    *jobs =
        (NameJobs){sources, g_thread_pool_new(run, (void *)sources, CONCURRENT_JOBS, true, NULL)};
    return jobs;
}

void name_jobs_destroy(NameJobs *jobs) {
    if (jobs && jobs->pool)
        g_thread_pool_free(jobs->pool, false, true);
    g_free(jobs);
}

NameJob *name_jobs_start(NameJobs *jobs, const Image *image, NameJobKind kind) {
    if (!image->index || !jobs->pool || (kind == JOB_SIBLING && !jobs->sources->paths))
        return NULL;
    g_autofree char *version = code_index_ghc_version(image->index);
    const char *way = image->index->runtime ? image->index->runtime->way : NULL;
    NameQuery query = {image->index->binary, version, way};
    if (kind == JOB_SIBLING ? !version : !name_search_may_help(&query, jobs->sources))
        return NULL;
    NameJob *job = g_atomic_rc_box_new0(NameJob);
    *job = (NameJob){kind, mapped_file_ref(image->file), g_steal_pointer(&version), g_strdup(way),
                     .verdicts = sibling_verdicts_create()};
    g_thread_pool_push(jobs->pool, g_atomic_rc_box_acquire(job), NULL);
    return job;
}

bool name_job_take(NameJob *job, FoundNames *found, Sibling **sibling) {
    if (!job->is_finished)
        return false;
    if (job->kind == JOB_RECOVERY) {
        *found = job->found;
        job->found = (FoundNames){0};
        return true;
    }
    *sibling = g_steal_pointer(&job->sibling);
    g_autofree char *description = *sibling ? sibling_describe(*sibling) : NULL;
    if (description)
        log_notice("%s", description);
    sibling_verdicts_tell(job->verdicts);
    return true;
}

void name_job_release(NameJob *job) {
    if (!job)
        return;
    job->is_cancelled = true;
    g_atomic_rc_box_release_full(job, job_clear);
}
