#include "probes/credit.h"

void probe_credit_share(double *credits, size_t count, double earned, double most) {
    // Each round either hands out everything, or fills one more.
    for (size_t round = 0; round < count && earned > 0; round++) {
        double hungry = 0;
        for (size_t i = 0; i < count; i++)
            hungry += credits[i] < most;
        double part = earned / MAX(hungry, 1);
        for (size_t i = 0; i < count; i++) {
            double taken = CLAMP(most - credits[i], 0, part);
            credits[i] = taken < part ? MAX(most, credits[i]) : credits[i] + part;
            earned -= taken;
        }
    }
}
