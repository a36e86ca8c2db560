// For Truth.hs. The runtime uses a thread's id only to show it and to order threads.
#include "Rts.h"

// The runtime's headers keep the rest private.
typedef struct {
    StgFunTable functions;
    StgRegTable registers;
} CapabilityStart;

void set_thread_id(HsInt id);

void set_thread_id(HsInt id) {
    const CapabilityStart *capability = (void *)rts_unsafeGetMyCapability();
    capability->registers.rCurrentTSO->id = (StgThreadID)id;
}
