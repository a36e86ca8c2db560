// Writes the page: the files in src/export/page, with the data as JSON in place of a comment.
// src/export/page/data.d.ts describes that data.
#pragma once

#include "analysis/query/source.h"
#include "export/json.h"
#include "export/page/samples.h"

typedef struct PageWriter PageWriter;

PageWriter *page_writer_begin(FILE *out);
// `source` tells of the event's lost samples, and may be NULL. Takes over `extras`, an object with
// further fields of the event.
void page_writer_add_event(PageWriter *writer, const EventInfo *event, PageSamples *samples,
                           const Source *source, json_t *extras);
// Takes over `description`, an object with the fields that do not concern stacks, and frees the
// writer.
void page_writer_end(PageWriter *writer, json_t *description);
