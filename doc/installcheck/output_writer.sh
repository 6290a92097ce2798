#!/bin/sh
# PAPI's papi_hl_output_writer.py runs, and sums up what the high-level API wrote.
# shellcheck disable=SC2046 # pkg-config gives a list of words
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

has python3 || skip "there is no python3"
$CC -o region -x c - $($PKG_CONFIG --cflags --libs papi) <<'END'
#include <papi.h>
int main(void) { return PAPI_hl_region_begin("solve") || PAPI_hl_region_end("solve"); }
END
run env PAPI_EVENTS=perf::TASK-CLOCK PAPI_OUTPUT_DIRECTORY=. ./region
writer=$bindir/papi_hl_output_writer.py
run "$writer" --help
# Later releases call the option --source_dir.
run "$writer" "$(grep -o -e '--source[a-z_]*' output | head -n 1)" papi_hl_output --notation raw
expect '"solve"' 1
expect TASK-CLOCK 1
