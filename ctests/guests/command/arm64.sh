# shellcheck shell=sh
# The command on a processor with the map armv8, where the kernel has the last word.

# Nine names for the same event, where six counters can count it.
nine=$(seq 9 | sed 's/^/INSTRUCTIONS:period=/' | xargs)

advice_turns_on_user_space_reads() {
    run 0 as_user pmumap doctor --csv
    has out '^User-space reads,note,.*off'
    advice_follow 'User-space reads'
    run 0 as_user pmumap doctor --csv
    has out '^User-space reads,ok,on' '^Trial: instructions,ok'
}

the_kernel_judges_events_and_sets() {
    run 0 as_user pmumap list --presets
    has out '^PAPI_TOT_INS .*INST_RETIRED$' '^PAPI_L1_ICM .*Unavailable: '
    run 0 as_user pmumap check PAPI_TOT_INS PAPI_TOT_CYC armv8_pmuv3/inst_retired/ PAGE-FAULTS
    run 1 as_user pmumap check PAPI_TOT_INS CACHE-MISSES
    run 1 as_user pmumap check --csv "PAGE-FAULTS $nine"
    equal "$(tail -n 1 out | cut -d '"' -f 2 | wc -w)" 7
    lacks out FAULTS
    run 0 as_user pmumap plan "$nine"
    lines 2
    mv out plan
    run 0 as_user pmumap check --each - <plan
}

children_are_counted() {
    run 0 as_user pmumap stat --csv -e PAPI_TOT_INS sh -c 'loop 20000000 & loop 30000000; wait'
    between 50000000 "$(count_of PAPI_TOT_INS)" 51000000
}

each_task_has_its_own_count() {
    run 0 as_user pmumap stat --csv --per thread -e PAPI_TOT_INS sh -c 'loop 20000000 & loop 30000000; wait'
    between 0 "$(cell count ',0,0,sh$')" 500000
    between 20000000 "$(cell count ',1,0,loop$')" 20500000
    between 30000000 "$(cell count ',2,0,loop$')" 30500000
}

# Without stat, the high-level API takes metrics, and multiplexes what does not fit.
a_programs_own_files_give_metrics() {
    run 0 env PAPI_EVENTS="ipc,$(echo "$nine" | tr ' ' ,)" PAPI_MULTIPLEX=1 loop 400000000 a
    run 0 pmumap report papi_hl_output
    has out '^ipc +(0\.9|1\.0)[0-9]+ +instructions/cycle +estimate$'
}

a_bound_command_shows_on_its_core() {
    run 0 pmumap stat --csv -e PAPI_TOT_INS --bind core:1 --per core loop 20000000
    between 0 "$(count_of core:0,0,PAPI_TOT_INS)" 500000
    between 20000000 "$(count_of core:1,1,PAPI_TOT_INS)" 20500000
    for level in package numa; do
        run 0 pmumap stat --csv -e PAPI_TOT_INS --per $level loop 20000000
        between 20000000 "$(count_of $level:0,0-1,PAPI_TOT_INS)" 20500000
    done
}

# The emulator takes a cycle for each instruction. Beside the nine, the metric's events do not fit.
metrics_are_exact_or_marked() {
    one='(0\.9[5-9][0-9]*|1|1\.0[0-4][0-9]*)'
    run 0 as_user pmumap stat loop 20000000
    has out "^ipc +$one +instructions/cycle\$" '^page_fault_rate '
    run 0 as_user pmumap stat --csv -e "$nine" -M ipc loop 400000000
    has out "^ipc,$one,1,yes,instructions/cycle,0\.[3-7]"
    # The emulator runs its CPUs in turns, so a read from the other one would take a whole turn.
    run 0 as_user taskset 1 pmumap stat --csv -e "$nine" -M ipc -I 200ms loop 400000000
    has out "^ipc,$one,1,yes,instructions/cycle,0\.[3-7].*,0\.2[0-9]*,\$"
    run 1 as_user pmumap stat --csv -e "$nine" -M ipc loop 2
    has out ',undefined,1,yes,events,0,'
    run 0 as_user pmumap stat --csv -e "$nine" -M ipc --passes loop 20000000
    has out "^ipc,$one,[0-9],no,instructions/cycle,1,"
    run 0 as_user pmumap stat --json -e "$nine" -M ipc --regions sh -c 'loop 20000000 a; loop 40000000 a'
    has err 'pass 2 of'
    mv out regions.json
    run 0 pmumap report --csv regions.json
    has out "^a,ipc,$one,"
    between 60000000 "$(count_of a,perf::INSTRUCTIONS:period=9)" 61000000
}

check command_test metrics_are_exact_or_marked
check command_test advice_cures_a_paranoid_kernel
check command_test capabilities_are_judged_as_the_kernel_does
check command_test advice_turns_on_user_space_reads
check command_test the_kernel_judges_events_and_sets
check command_test children_are_counted
check command_test each_task_has_its_own_count
check command_test a_programs_own_files_give_metrics
check command_test a_bound_command_shows_on_its_core
check command_test passes_are_exact "$nine" perf::INSTRUCTIONS:period=9
check command_test estimates_are_near "$nine" perf::INSTRUCTIONS:period=9
