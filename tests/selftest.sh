#!/usr/bin/env bash
# Which failures lib.sh tries again, and which it does not. Each strikes on a first attempt only.
# shellcheck source=tests/lib.sh disable=SC2016 # the inner script expands its own words
. "${0%/*}/lib.sh"

# ends RESULT ATTEMPTS FIRST [LATER]: a case that runs FIRST at its first attempt, and LATER after it.
ends() {
    cat >inner.sh <<END
. "\$top_srcdir/tests/sim/sim.sh"
subject() {
    echo >>"$PWD/attempts"
    if ((\$(wc -l <"$PWD/attempts") == 1)); then $3; else ${4:-true}; fi
}
${checker:-check} subject
END
    env -u ONLY -u VERBOSE -u FULL -u ATTEMPTS QUICK=1 bash inner.sh >tap
    grep -Eqx "$1" tap || fail "there is no line '$1' in: $(<tap)"
    touch attempts
    equal "$(wc -l <attempts)" "$2"
    equal "$(grep -c '^# timing retry: ' tap)" $(($2 > 0 ? $2 - 1 : 0))
}

passed='ok 1 - subject' failed='not ok 1 - subject'
miss='timed near 15 10 20'

a_figure_within_its_bound_passes() {
    ends "$passed" 1 'timed near 11 10 20; timed holds "2e-3 < 1"'
}

a_mistimed_figure_is_tried_again_and_counted() {
    ends "$passed" 2 "$miss"
}

a_figure_that_is_always_off_fails() {
    ends "$failed" 3 "$miss" "$miss"
}

# fails_at_once NAME: alone, and also beside a miss that would have earned a retry.
fails_at_once() {
    ends "$failed" 1 "${failures[$1]}"
    rm attempts
    ends "$failed" 1 "$miss; ${failures[$1]}"
}

# Those with "|| :" stand for a case that expects a bad status, or a launcher that loses it.
declare -A failures=(
    [a_wrong_status]='exits 0 false'
    [a_wrong_blame]='equal node1 node2'
    [an_unmarked_figure]='near 15 10 20'
    [a_missing_figure]='timed near "" 10 20'
    [a_null_figure]='timed holds "null > 1"'
    [a_timed_verdict]='timed exits 0 false'
    [a_crash]='within 9 sh -c "ulimit -c 0; kill -SEGV \$\$" || :'
    [a_broken_rule]='exits 97 sh -c "exit 97"'
    [a_hang]='within 1 sleep 9 || :'
    [a_sanitizers_status]='within 9 sh -c "exit 98" || :'
    [a_sanitizers_file]='touch "${ASAN_OPTIONS##*log_path=}.1"'
    [a_sanitizers_words]='exits 1 sh -c "echo runtime error: overflow >&2; exit 1"; exits 0 true'
    [a_skip_after_a_crash]='within 9 sh -c "exit 134" || skip absent'
)

# The rank's shell hides its status, so only the rank itself can tell.
a_crash_that_mpirun_never_sees_fails() {
    ends "$failed" 1 'fabric "hosts 2"
        wrapper=(sh -c "ulimit -c 0; \"\$@\" & echo \$! >child.\$SIMNIC_HOST; wait" sh)
        start ping -n 1 --soak 1h; await_rounds 1; kill -SEGV "$(<child.node1)"; finish'
    grep -Eq '^# ==> \.fatal/(crash|sanitizer)' tap
}

# a_case_left_out_is_skipped CHECKER
a_case_left_out_is_skipped() {
    checker=$1 ends "$passed # SKIP .*" 0 false
}

noise_is_taken_out_and_faults_are_not() {
    local results=$top_srcdir/tests/released/results
    reports 1 "$results/half_rate_port.jsonl"
    reports_but_for_noise 0 "$results/half_rate_port.jsonl"
    reports_but_for_noise 0 "$results/broken_limits.jsonl"
    reports_but_for_noise 1 "$results/corruption.jsonl"
    reports_but_for_noise 3 "$results/ports_with_no_rank.jsonl"
}

replay() {
    "$RDMABENCH" report saved --json "$1"
}

# a_case_reads_the_steady_verdict STATUS COUNT JSON: that many slow readings leave a gap, or fail.
a_case_reads_the_steady_verdict() {
    awk -v left="$2" '/"dst":\[2\]/ && left-- > 0 { sub(/"gbit_s":[^,]*/, "\"gbit_s\":0.005") } 1' \
        "$top_srcdir/tests/released/results/before.jsonl" >saved
    exits "$1" replay noisy.json
    exits_but_for_noise 0 replay "$3"
    equal "$(jq -c '[.verdict, .findings, .gaps]' "$3")" '["pass",[],[]]'
    equal "$(grep -E '^(== (Not tested|Findings)|[A-Z]+: )' out | cut -d: -f1)" PASS
    equal "$(jq -c .steps "$3")" "$(jq -c .steps noisy.json)"
}

a_run_that_ends_unlike_its_result_fails() {
    ends "$failed" 1 'cp "$top_srcdir/tests/released/results/before.jsonl" saved
        exits_but_for_noise 0 false'
    grep -q 'is 0, not 1' tap
}

a_column_after_a_quoted_comma_is_read() {
    printf '%s\n' test,detail,memory 'a,"late, ""lost"", gone",gpu' b,,host >csv
    equal "$(column csv memory | xargs)" 'gpu host'
    equal "$(column csv detail memory=gpu)" '"late, ""lost"", gone"'
}

check a_column_after_a_quoted_comma_is_read
check a_figure_within_its_bound_passes
check a_mistimed_figure_is_tried_again_and_counted
check a_figure_that_is_always_off_fails
for name in $(printf '%s\n' "${!failures[@]}" | sort); do check fails_at_once "$name"; done
check a_crash_that_mpirun_never_sees_fails
check a_case_left_out_is_skipped slow_check
check a_case_left_out_is_skipped long_check
check noise_is_taken_out_and_faults_are_not
check a_case_reads_the_steady_verdict 3 1 out.json
check a_case_reads_the_steady_verdict 1 3 json
check a_run_that_ends_unlike_its_result_fails
done_testing
