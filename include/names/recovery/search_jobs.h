// Runs searches for names in the background, a few at a time and at a low priority.
#pragma once

#include "code/image.h"
#include "names/recovery/name_search.h"

typedef struct SearchJob SearchJob;
typedef struct SearchJobs SearchJobs;

// `sources` must outlive it.
SearchJobs *search_jobs_create(const SymbolSources *sources);
// Cancels what is unfinished.
void search_jobs_destroy(SearchJobs *jobs);

// NULL if no search could improve the image's names.
SearchJob *search_jobs_start(SearchJobs *jobs, const Image *image);
// True, with the result, once the job has finished.
bool search_job_take(SearchJob *job, FoundNames *out);
// Cancels it if it is unfinished.
void search_job_release(SearchJob *job);
