#include "../fixtures/made_recording.h"
#include "units.h"

#include "agent/uploader.h"
#include "base/clock.h"
#include "export/otlp.h"
#include "export/pprof.h"

// What would have been sent: the parts that were small enough.
static struct {
    GBytes *(*encode)(const ProfilePart *part, const GPtrArray *attributes);
    uint64_t parts;
    uint64_t weight;
    size_t most_rows;
    size_t least_depth;
    uint64_t last_start;
    bool starts_apart;
} sent;

static GBytes *encode_pprof(const ProfilePart *part, const GPtrArray *attributes) {
    return pprof_encode(part);
}

static GBytes *encode(const Uploader *uploader, const ProfilePart *part) {
    return sent.encode(part, uploader->attributes);
}

static char *note_request(const Uploader *uploader, const ProfilePart *part) {
    g_autoptr(GBytes) body = encode(uploader, part);
    CU_ASSERT(g_bytes_get_size(body) <= MIB);
    sent.starts_apart &= sent.parts++ == 0 || part->start >= sent.last_start + MILLISECOND;
    sent.last_start = part->start;
    sent.most_rows = MAX(sent.most_rows, part->row_count);
    sent.least_depth = MIN(sent.least_depth, part->max_depth);
    for (size_t i = 0; i < part->row_count; i++)
        sent.weight += part->rows[i]->weight;
    return NULL;
}

// Its sender has no address, so each request fails before any connection is made.
static Destination *uploader_for(MadeRecording *made, bool is_otlp) {
    sent = (__typeof__(sent)){is_otlp ? otlp_encode : encode_pprof, .least_depth = SIZE_MAX,
                              .starts_apart = true};
    Uploader *uploader = uploader_create(&made->info);
    uploader->encode = encode;
    uploader->query_for = note_request;
    uploader->sender = sender_create(&(HttpSettings){g_strdup(""), g_ptr_array_new()}, NULL);
    made->sink = uploader->destination.sink;
    return &uploader->destination;
}

static void finish(Destination *destination) {
    destination->end_interval(destination, 1000, &(Losses){0}, true);
    destination->destroy(destination);
}

UNIT_TEST(large_profiles_go_in_parts_that_the_server_takes) {
    for (int is_otlp = 0; is_otlp < 2; is_otlp++) {
        g_autoptr(MadeRecording) made = made_recording_create("wall");
        Destination *destination = uploader_for(made, is_otlp);
        for (int i = 0; i < 17000; i++) {
            g_autofree char *stack = g_strdup_printf("main;%0100d", i);
            made_sample(made, (Sample){1, 2}, stack);
        }
        g_autoptr(GString) huge = g_string_new("main");
        for (int i = 0; i < 1000; i++)
            g_string_append_printf(huge, ";%02000d", i);
        made_sample(made, (Sample){1, 5}, huge->str);
        finish(destination);
        CU_ASSERT(sent.parts > 2 && sent.most_rows <= 16000 && sent.least_depth == 500);
        CU_ASSERT_EQUAL(sent.weight, 34005);
        CU_ASSERT(sent.starts_apart);
    }
}

UNIT_TEST(only_an_intervals_last_census_is_sent) {
    g_autoptr(MadeRecording) made = made_recording_create("cpu,heap");
    Destination *destination = uploader_for(made, false);
    made_sample(made, (Sample){10, 1000, .event = 1}, "CAF;Bin");
    made_sample(made, (Sample){20, 30, .event = 1}, "CAF;Bin");
    made_sample(made, (Sample){20, 4, .event = 1}, "CAF;Tip");
    made->process.id++;
    made_sample(made, (Sample){15, 200, .event = 1}, "CAF;Bin");
    destination->end_interval(destination, 500, &(Losses){0}, false);
    finish(destination);
    CU_ASSERT(sent.parts == 2 && sent.weight == 234);
}

UNIT_TEST(each_snapshot_event_has_censuses_of_its_own) {
    g_autoptr(MadeRecording) made = made_recording_create("heap,heap:Bin,novel");
    Destination *destination = uploader_for(made, false);
    for (uint64_t time = 1; time <= 2; time++) {
        for (uint32_t event = 0; event < 3; event++)
            made_sample(made, (Sample){10 * time + event, time << 4 * event, .event = event}, "f");
    }
    finish(destination);
    CU_ASSERT(sent.parts == 3 && sent.weight == 0x322);
}
