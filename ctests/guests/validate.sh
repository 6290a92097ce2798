# shellcheck shell=sh disable=SC2154 # the guest's settings
# files: utils/pmumap ctests/command/expect.sh
# pmumap validate, as an ordinary user. An emulator counts instructions truly and little else, and
# validate has to say just that. The setting only=REGEX is matched against "validate CASE".

validate() {
    # shellcheck source=ctests/command/expect.sh
    . /tests/ctests/command/expect.sh
    "$1"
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

validate_cases="instructions_are_right other_events_are_wrong a_wrong_formula_is_caught"
case ${cpu-} in
adl) validate_cases="$validate_cases a_kind_of_core_out_of_reach_is_untested" ;;
skx) validate_cases="$validate_cases a_metric_is_as_good_as_its_presets" ;;
esac
sysctl -q -w kernel.perf_event_paranoid=2
for name in $validate_cases; do
    if echo "validate $name" | grep -Eq "${only-}"; then
        check validate "$name"
    fi
done
