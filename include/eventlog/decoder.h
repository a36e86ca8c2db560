// Reads one kind of samples from a log. Each kind starts its own structure with this one.
#pragma once

#include "eventlog/contents.h"

struct SampleDecoder {
    Recording *recording;
    uint64_t sample_count; // of the first event
    // The first pass: takes note of definitions, and counts samples.
    bool (*scan)(SampleDecoder *decoder, const LogEvent *event, GError **error);
    // If the log's samples are of this kind: fills in the recording. False if they are not.
    bool (*claim)(SampleDecoder *decoder);
    // Later passes. True if `event` completes a sample of the recording's event `wanted`.
    bool (*decode)(SampleDecoder *decoder, uint32_t wanted, const LogEvent *event, Sample *out);
    void (*destroy)(SampleDecoder *decoder);
};

SampleDecoder *record_decoder_create(Recording *recording);
SampleDecoder *stack_message_decoder_create(Recording *recording);
SampleDecoder *cost_centre_decoder_create(Recording *recording);
// Its claim may follow another's. It then adds its event, and takes over the recording's decoder.
SampleDecoder *census_decoder_create(Recording *recording);
