// A thread allocates as much between two calls whether or not they trap, and the runtime counts
// what each capability allocates in a gap. So the gap's hits are its bytes times the hits per byte.
//
// That ratio changes as the program moves from one part of its work to another, and a window is a
// sample of it. But it is a fair sample only if it began while the capability was running. One that
// began while it was idle always sees the start of a request, and never the middle.
#include "capture/probe_allocation.h"

#include "rts/layout.h"

#define FEWEST_BYTES_FOR_HIT 8
// What each window leaves of the weight of those before it.
#define DECAY 0.9

static bool is_busy_on_one_capability(const ProbeLane *lane) {
    return lane->hits >= FEWEST_TIMED_HITS && lane->first.capability == lane->last.capability;
}

// 0 unless it allocates steadily enough to go by.
static double bytes_for_hit(const ProbeLane *lane) {
    if (!is_busy_on_one_capability(lane) ||
        lane->last.allocated < lane->first.allocated + lane->hits * FEWEST_BYTES_FOR_HIT)
        return 0;
    return (double)(lane->last.allocated - lane->first.allocated) / (double)(lane->hits - 1);
}

static const ProbeLane *busiest_lane_on(const ProbeMeter *meter, uint64_t capability) {
    const ProbeLane *busiest = NULL;
    for (const ProbeLane *lane = meter->lanes; lane < meter->lanes + PROBE_LANES; lane++) {
        if (lane->first.capability == capability && bytes_for_hit(lane) > 0 &&
            (!busiest || lane->hits > busiest->hits))
            busiest = lane;
    }
    return busiest;
}

// A window that allocated more before its first hit than in all the rest began between two bursts
// of hits. The counter leaves out the block that was in use at the start.
static double hits_for_byte(const CapabilityAllocation *own, const ProbeMeter *meter,
                            const ProbeLane *lane) {
    if (!lane)
        return 0;
    uint64_t start = own->at_gap_end + BLOCK_BYTES;
    uint64_t first = meter->first.capability == own->capability ? meter->first.allocated : 0;
    double before = first > start ? (double)(first - start) : 0;
    double taken = (double)meter->hits * bytes_for_hit(lane);
    return before < taken ? (double)meter->hits / (before + taken) : 0;
}

static bool is_known(const GArray *capabilities, uint64_t capability) {
    FOR_EACH_ELEMENT (const CapabilityAllocation, own, capabilities) {
        if (own->capability == capability)
            return own->at_gap_start && own->at_gap_end >= own->at_gap_start;
    }
    return false;
}

// False unless all busy lanes allocate. `busiest` is NULL if there are none.
static bool check_lanes(const GArray *capabilities, const ProbeMeter *meter,
                        const ProbeLane **busiest) {
    *busiest = NULL;
    for (const ProbeLane *lane = meter->lanes; lane < meter->lanes + PROBE_LANES; lane++) {
        if (!is_busy_on_one_capability(lane))
            continue;
        if (bytes_for_hit(lane) == 0 || !is_known(capabilities, lane->first.capability))
            return false;
        if (!*busiest || lane->hits > (*busiest)->hits)
            *busiest = lane;
    }
    return true;
}

// A running thread that allocated nothing in the window was waiting for a CPU.
static bool is_fair_sample(const CapabilityAllocation *own, const ProbeLane *lane) {
    return own->was_running && (lane || own->at_window_end > own->at_gap_end);
}

bool probe_allocation_estimate(GArray *capabilities, const ProbeMeter *meter, double *missed) {
    const ProbeLane *busiest;
    if (!check_lanes(capabilities, meter, &busiest))
        return false;
    CapabilityAllocation pooled = {0};
    double bytes_never_sampled = 0;
    *missed = 0;
    FOR_EACH_ELEMENT (CapabilityAllocation, own, capabilities) {
        if (!own->at_gap_start || own->at_gap_end < own->at_gap_start)
            continue;
        double bytes = (double)(own->at_gap_end - own->at_gap_start);
        const ProbeLane *lane = busiest_lane_on(meter, own->capability);
        if (busiest && is_fair_sample(own, lane)) {
            double ratio = hits_for_byte(own, meter, lane);
            *missed += bytes * ratio;
            own->sum = own->sum * DECAY + ratio;
            own->weight = own->weight * DECAY + 1;
        } else if (own->weight > 0) {
            *missed += bytes * own->sum / own->weight;
        } else {
            bytes_never_sampled += bytes;
        }
        pooled.sum += own->sum;
        pooled.weight += own->weight;
    }
    if (pooled.weight > 0)
        *missed += bytes_never_sampled * pooled.sum / pooled.weight;
    else if (busiest)
        *missed += bytes_never_sampled / bytes_for_hit(busiest);
    return pooled.weight > 0 || busiest;
}
