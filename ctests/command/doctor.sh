#!/bin/sh
# pmumap doctor on this host. The guests test that its advice cures.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

# A host has a problem exactly if the kernel will not count its cycles.
verdict=1
! host_counts cycles || verdict=0
run $verdict pmumap doctor --csv
for subject in Processor Map Topology SMT Caches 'Core kinds' 'Virtual machine' PMU Capabilities \
    perf_event_paranoid 'NMI watchdog' 'User-space reads' 'Open files limit' 'Trial: page faults'; do
    has out "^$subject,(ok|note|problem),."
done
lacks out '^[^,]*,problem,.*,$' # each has a remedy
! host_lacks_pmu || has out '^PMU,problem,'
! host_counts || has out '^Trial: page faults,ok,' '^Trial: task clock,ok,'

run $verdict pmumap doctor --json
equal "$(json 0 subject)" Processor

run $verdict env HWLOC_SYNTHETIC='package:2 l3:1(size=8MiB) core:4 pu:2' pmumap doctor
has out 'packages: 2,.* cores: 8, CPUs: 16' '^SMT +note +on: 2 threads' '2 x L3 of 8192 KiB'

run $verdict prlimit --nofile=64 pmumap doctor
has out '^Open files limit +note +64' 'remedy .*ulimit -n'
