#include "components/pmumap/perf_event/caller.h"

#include <stdint.h>
#include <unwind.h>

#include "components/pmumap/compat/papi_internals.h"

static _Unwind_Reason_Code frame_judge(struct _Unwind_Context *frame, void *verdict)
{
    enum caller *caller = verdict;
    const uintptr_t function = _Unwind_GetRegionStart(frame);
    if (function == (uintptr_t)PAPI_read || function == (uintptr_t)PAPI_read_ts ||
        function == (uintptr_t)_papi_hwi_dispatch_overflow_signal)
        *caller = CALLER_LOOKS;
    else if (function == (uintptr_t)PAPI_accum)
        *caller = CALLER_ADDS_UP;
    else if (function != (uintptr_t)PAPI_stop)
        return _URC_NO_REASON;
    return _URC_END_OF_STACK;
}

enum caller caller_find(void)
{
    enum caller caller = CALLER_STOPS;
    _Unwind_Backtrace(frame_judge, &caller);
    return caller;
}
