# shellcheck shell=sh
# The command under a real NMI watchdog. Bochs's counters do not count by themselves.

advice_frees_the_watchdogs_counter() {
    sysctl -q -w kernel.nmi_watchdog=1
    run 1 as_user pmumap check BPU_FETCH_REQUEST
    has out 'NMI watchdog'
    run 1 as_user pmumap doctor --csv
    has out '^Map,ok,"p4 ' '^NMI watchdog,note,' '^Trial: instructions,problem,.*counted 0'
    advice_follow 'NMI watchdog'
    run 0 as_user pmumap check BPU_FETCH_REQUEST
    run 0 as_user pmumap stat -e BPU_FETCH_REQUEST true
}

advice_turns_rdpmc_back_on() {
    echo 0 >/sys/bus/event_source/devices/cpu/rdpmc
    run 1 pmumap doctor --csv
    advice_follow 'User-space reads'
    run 1 pmumap doctor --csv
    has out '^User-space reads,ok,on,'
}

check command_test advice_frees_the_watchdogs_counter
check command_test advice_turns_rdpmc_back_on
