#include "components/pmumap/perf_event/name_hooks.h"

#include "components/pmumap/perf_event/definitions.h"
#include "components/pmumap/perf_event/natives.h"
#include "components/pmumap/perf_event/report.h"
#include "lib/base/text.h"

/* The framework offers a bare name to each component in turn. */
static bool other_component_may_know(const char *text)
{
    for (int i = UNCORE_COMPONENT + 1; i < papi_num_components && !strstr(text, "::"); i++) {
        const PAPI_component_info_t *other = &_papi_hwd[i]->cmp_info;
        if (other->disabled == PAPI_EDELAY_INIT || (!other->disabled && other->num_cntrs > 0))
            return true;
    }
    return false;
}

static int new_spelling_to_code(const char *text, unsigned *code)
{
    /* The framework knows a preset only in capitals, and with no white space around it. */
    char copy[PAPI_MAX_STR_LEN];
    const int defined =
        text_copy(copy, sizeof copy, text) ? definition_code(text_trim(copy)) : PAPI_NULL;
    if (defined != PAPI_NULL) {
        _papi_hwi_set_papi_event_code((unsigned)defined, 1);
        return PAPI_OK;
    }
    struct refusal why;
    const struct native *native = native_resolve(text, &why);
    if (!native)
        return why.kind == REFUSAL_UNKNOWN && other_component_may_know(text) ? PAPI_ENOEVNT
                                                                             : report(&why);
    native_answer(native, code);
    return PAPI_OK;
}

int names_to_code(const char *text, unsigned *code)
{
    const struct native *native = native_find(text);
    if (!native)
        return new_spelling_to_code(text, code);
    native_answer(native, code);
    return PAPI_OK;
}

int uncore_names_to_code(const char *text, unsigned *code)
{
    struct refusal why;
    const struct native *native = native_resolve(text, &why);
    /* A bare name has been offered to the first component, which has given the reason. */
    if (!native)
        return strstr(text, "::") ? report(&why) : PAPI_ENOEVNT;
    if (native->component != UNCORE_COMPONENT)
        return PAPI_ENOEVNT;
    native_answer(native, code);
    return PAPI_OK;
}

int names_from_code(unsigned code, char *name, int size)
{
    const struct native *native = native_coded(code);
    if (!native)
        return PAPI_ENOEVNT;
    return text_copy(name, (size_t)size, native->name) ? PAPI_OK : PAPI_EBUF;
}
