// How to step from a site to its caller.
#pragma once

#include "code/site.h"

// NULL if there is no way to find the caller.
const UnwindRule *site_unwind_rule(Site *site, bool is_return_address);
// For the SITE_NATIVE of a call to StgRun: the rule from Haskell code to there; or NULL.
const UnwindRule *site_stg_run_rule(const Site *site);
// For SITE_STG: how far above Sp the caller's frame lies, where .debug_frame says.
bool site_sp_offset(Site *site, int32_t *out);
// For the SITE_NATIVE of a return address: whether the call before it is to StgRun.
bool site_calls_stg_run(const Site *site);
// For the same: if it may be Haskell code after a C call, how much of the C stack that took. Else
// 0.
uint32_t site_foreign_call_bytes(const Site *site);
bool site_follows_call(const Site *site);
// For an interrupted instruction: whether it is the first of a new thread.
bool site_starts_thread(const Site *site, const Registers *registers);
