// Looks for a file's names in the background, a few files at a time and at a low priority.
#pragma once

#include "code/image.h"
#include "names/recovery/name_search.h"
#include "names/sibling/sibling.h"

typedef struct NameJob NameJob;
typedef struct NameJobs NameJobs;

// Each is a job of its own, so that a slow search does not hold up what the other has found.
typedef enum { JOB_RECOVERY, JOB_SIBLING, JOB_KIND_COUNT } NameJobKind;

// `sources` must outlive it.
NameJobs *name_jobs_create(const SymbolSources *sources);
// Waits for the jobs, so release them first.
void name_jobs_destroy(NameJobs *jobs);

// NULL if no job of that kind could improve the image's names.
NameJob *name_jobs_start(NameJobs *jobs, const Image *image, NameJobKind kind);
// True once it has finished. It then sets the result of its kind, which may be empty, and tells
// the user what came of a search for a sibling.
bool name_job_take(NameJob *job, FoundNames *found, Sibling **sibling);
// Cancels it if it is unfinished.
void name_job_release(NameJob *job);
