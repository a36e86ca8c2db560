// Looks for siblings in the background, one file at a time.
#pragma once

#include "code/image.h"
#include "names/recovery/symbol_sources.h"
#include "names/sibling/sibling.h"

typedef struct SiblingJob SiblingJob;

// `sources` must outlive the pool. NULL if no file was given. Freeing it waits for the jobs.
GThreadPool *sibling_jobs_create(const SymbolSources *sources);
// NULL if the image can have no sibling.
SiblingJob *sibling_jobs_start(GThreadPool *jobs, const Image *image);
// True once the job has finished; `*out` may then be NULL. Tells the user what came of it.
bool sibling_job_take(SiblingJob *job, Sibling **out);
void sibling_job_release(SiblingJob *job);
