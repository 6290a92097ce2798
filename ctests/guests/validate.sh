# shellcheck shell=sh disable=SC2154 # the guest's settings
# files: utils/pmumap ctests/command/expect.sh
# pmumap validate and doctor, as an ordinary user. An emulator counts instructions truly and little else, and
# validate has to say just that. The setting only=REGEX is matched against "validate CASE".

validate() {
    # shellcheck source=ctests/command/expect.sh
    . /tests/ctests/command/expect.sh
    "$1"
}

# faults_set BITS: of MSR_FAULTS in bochs/pmu.cc. The offset in the device is the MSR's number.
faults_set() {
    bytes=$(printf '\\0%o' $(($1 & 255)) $(($1 >> 8 & 255)) $(($1 >> 16)) 0 0 0 0 0)
    printf %b "$bytes" | dd of=/dev/cpu/0/msr bs=8 seek=$((0xfa00 / 8)) conv=notrunc 2>/dev/null
}

# Bochs does not say that it is a virtual machine.
pretend_to_be_virtual() {
    sed '/^flags/s/$/ hypervisor/' /proc/cpuinfo >/tmp/cpuinfo
    mount --bind /tmp/cpuinfo /proc/cpuinfo
}

# The emulator's own count judges every kernel in assembly, on each kind of core.
instructions_are_right() {
    run 0 as_user pmumap validate --json PAPI_TOT_INS
    lacks out '"verdict": "(wrong|noisy|untested)"'
    has out '"kernel": "coin"' '"kernel": "add-single-128"' '"pmu": true'
    [ "${cpu-}" != a64fx ] || has out '"kernel": "fma-double-sve"'
    [ "${cpu-}" != adl ] || has out '"core": "cpu_core"' '"core": "cpu_atom"'
}

other_events_are_wrong() {
    run 1 as_user pmumap validate --csv
    has out '^PAPI_TOT_INS,right,' '^perf::PAGE-FAULTS,right,' '^perf::CONTEXT-SWITCHES,right,'
    presets='BR_INS BR_MSP L1_ICM TLB_DM'
    [ "${cpu-}" != a64fx ] || presets='LD_INS SR_INS' # sysfs shows that QEMU lacks those others
    for preset in $presets; do
        has out "^PAPI_$preset,wrong,"
    done
    has out '^counters,right,'
    lacks out '^(retiring|completing|flop_rate|miss_bandwidth),right,'
    true_counts=PAPI_TOT_INS
    [ "${counts-}" = steady ] || true_counts='PAPI_TOT_INS|PAPI_TOT_CYC' # QEMU has a clock
    equal "$(grep '^PAPI_' out | grep -Ev "^($true_counts),|^[^,]*,(wrong|untested),")" ''
}

a_metric_is_as_good_as_its_presets() {
    run 1 as_user pmumap validate --csv branches_pki
    has out '^branches_pki,wrong,.*PAPI_BR_INS is wrong'
}

a_wrong_formula_is_caught() {
    printf '%s\n' CPU,perf 'PRESET,PAPI_TOT_INS,DERIVED_POSTFIX,N0|2|*|,perf::INSTRUCTIONS' \
        'PRESET,PAPI_BR_INS,NOT_DERIVED,perf::INSTRUCTIONS' >/tmp/presets.csv
    run 1 as_user env PAPI_CSV_EVENT_FILE=/tmp/presets.csv pmumap validate --csv 'PAPI_TOT_INS,PAPI_BR_INS'
    has out '^PAPI_TOT_INS,wrong,.*too many' '^PAPI_BR_INS,wrong,.*too many'
}

a_kind_of_core_out_of_reach_is_untested() {
    run 0 as_user taskset 1 pmumap validate --csv PAPI_TOT_INS
    has out '^PAPI_TOT_INS,right,cpu_core,' '^PAPI_TOT_INS,untested,cpu_atom,.*may not bind'
}

# Bochs gives the same shares on every kernel, with the back end in the lead.
topdown_is_judged_by_its_leader() {
    run 1 as_user taskset 1 pmumap validate --csv topdown
    has out '^retiring,wrong,.*,coin,.*backend_bound leads'
}

a_sound_pmu_raises_no_alarm() {
    run 0 as_user pmumap doctor --csv
    has out '^PMU counters,ok,' '^PMU events,ok,'
    lacks out '^PMU counts,'
}

filtered_events_are_found() {
    faults_set $((1 << 16))
    run 0 as_user pmumap doctor --csv
    has out '^PMU events,note,.*PAPI_BR_CN, .*firmware' '^PMU events.*PAPI_L1_DCM' '^PMU events.*topdown'
    lacks out 'PAPI_BR_INS|PAPI_L3_TCM|hypervisor|bare-metal'
    pretend_to_be_virtual
    run 1 as_user pmumap validate --csv PAPI_BR_CN PAPI_BR_UCN PAPI_TOT_INS topdown
    has out '^PAPI_BR_CN,wrong,.*stayed at 0; the hypervisor' '^PAPI_TOT_INS,right,' \
        '^PAPI_BR_UCN,wrong,.*and BR_INST_RETIRED:COND[A-Z]* stayed at 0' \
        '^retiring,wrong,.*UOPS_ISSUED.*stayed at 0'
}

a_dead_counter_is_found() {
    faults_set $((1 << 2))
    run 1 as_user pmumap doctor --csv
    has out '^PMU counters,problem,"1 of [56] ran and stayed at 0.*firmware'
    run 1 as_user pmumap validate --csv
    has out '^counters,wrong,.*1 of [56] counters'
}

# On AMD, the library looks for this one whenever it runs in a virtual machine.
a_dead_sixth_counter_is_avoided() {
    sysctl -q -w kernel.nmi_watchdog=0
    faults_set $((1 << 5))
    run 1 as_user pmumap doctor --csv
    has out '^PMU counters,problem,"1 of 6 '
    pretend_to_be_virtual
    run 0 as_user pmumap doctor --csv
    has out '^PMU counters,note,.*only the other 5.*hypervisor'
}

impossible_counts_are_found() {
    faults_set $((1 << 17))
    run 1 as_user pmumap doctor --csv
    has out '^PMU counts,problem,"25[0-9] instructions a cycle' '^PMU counts,problem,a loop of'
    run 1 as_user pmumap validate --csv PAPI_TOT_CYC ipc
    has out '^PAPI_TOT_CYC,wrong,.*too few' '^ipc,wrong,'
}

validate_cases="instructions_are_right other_events_are_wrong a_wrong_formula_is_caught"
fault_cases=
case ${cpu-}:$(uname -m) in
adl:*)
    validate_cases="$validate_cases a_kind_of_core_out_of_reach_is_untested"
    validate_cases="$validate_cases topdown_is_judged_by_its_leader a_sound_pmu_raises_no_alarm"
    ;;
skx:x86_64)
    validate_cases="$validate_cases a_metric_is_as_good_as_its_presets a_sound_pmu_raises_no_alarm"
    fault_cases="filtered_events_are_found a_dead_counter_is_found impossible_counts_are_found"
    ;;
zen*)
    validate_cases=a_sound_pmu_raises_no_alarm
    fault_cases=a_dead_sixth_counter_is_avoided
    ;;
esac
sysctl -q -w kernel.perf_event_paranoid=2
[ -z "$fault_cases" ] || insmod /modules/msr.ko* allow_writes=on
for name in $validate_cases $fault_cases; do
    if echo "validate $name" | grep -Eq "${only-}"; then
        check validate "$name"
        [ -z "$fault_cases" ] || faults_set 0
        umount /proc/cpuinfo 2>/dev/null || true
    fi
done
