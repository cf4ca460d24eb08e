#!/bin/sh
# Opens HTML reports in headless Chromium. Prints TAP.
#   browser.sh                                   a lab run, 1,024 synthetic ports, odd host names
#   browser.sh HTML-FILE CSV-FILE CULPRIT-TEXT   that page, against the CSV of the same run
# It needs Chromium (on PATH, or in $CHROMIUM) and `npm ci` in this folder.
set -u
here=$(cd "$(dirname "$0")" && pwd)
build=$(cd "${top_builddir:-$here/../../build}" && pwd)

skip() {
    echo "1..0 # SKIP $1"
    exit 0
}

if [ $# -ne 0 ] && [ $# -ne 3 ]; then
    echo "usage: $0 [HTML-FILE CSV-FILE CULPRIT-TEXT]" >&2
    exit 2
fi
browser=${CHROMIUM:-$(command -v chromium || command -v chromium-browser)} ||
    skip "Chromium is not installed"
command -v node >/dev/null || skip "Node.js is not installed"
[ -d "$here/node_modules/playwright-core" ] || skip "run 'npm ci' in tests/report first"

work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT
number=0 failed=0

# check NAME COMMAND...
check() {
    name=$1 number=$((number + 1))
    shift
    if "$@" >"$work/log" 2>&1; then
        echo "ok $number - $name"
    else
        echo "not ok $number - $name"
        failed=1
    fi
    sed 's/^/# /' "$work/log"
}

if [ $# -eq 3 ]; then
    echo 1..1
    check "the page names the culprit and agrees with the CSV" node "$here/browser.js" "$browser" "$@"
    exit "$failed"
fi

# scene NAME CULPRIT-TEXT
# shellcheck disable=SC2317 # check calls it
scene() {
    "$build/tests/report/make_page" "$1" "$work/page.html" "$work/page.csv" &&
        node "$here/browser.js" "$browser" "$work/page.html" "$work/page.csv" "$2"
}

# The sample is a run on Soft-RoCE with 20 Mb/s towards node3, saved by tests/lab/faults.sh.
# shellcheck disable=SC2317 # check calls it
lab_scene() {
    "$build/rdmabench" report "$here/samples/lab-8-ports.jsonl" --html "$work/page.html" \
        --csv "$work/page.csv" >/dev/null
    [ $? -eq 1 ] &&
        node "$here/browser.js" "$browser" "$work/page.html" "$work/page.csv" 'node3 rxe3 port 1'
}

results=$here/../released/results

# shellcheck disable=SC2317 # check calls it
sign_off_scene() {
    "$build/rdmabench" report "$results/before.jsonl" "$results/half_rate_port.jsonl" --title 'Hall <b>2</b>' \
        --note 'Signed for the first row.' --html "$work/page.html" >/dev/null
    node "$here/signed.js" "$browser" "$work/page.html" 'Hall <b>2</b>' 'Signed for the first row.' 'what became of it' \
        "$(sha256sum <"$results/before.jsonl" | cut -d' ' -f1)"
}

# shellcheck disable=SC2317 # check calls it
trend_scene() {
    "$build/rdmabench" compare "$results/before.jsonl" "$results/unchanged.jsonl" "$results/half_rate_port.jsonl" \
        --html "$work/page.html" >/dev/null
    node "$here/signed.js" "$browser" "$work/page.html" 'each port, run by run' 'run 3'
}

# shellcheck disable=SC2317 # check calls it
cable_scene() {
    (cd "$work" && "$build/tests/synthetic/cables" --write 128 >result)
    "$build/rdmabench" report "$work/result" --routes "$work/routes" --html "$work/page.html" >/dev/null
    grep -q '<path class="faulty" [^>]*><title>leaf3 port 35 to spine2 port 4</title>' "$work/page.html" &&
        node "$here/signed.js" "$browser" "$work/page.html" 'Switches and cables' '36 switches and 128 cables'
}

echo 1..6
check "the switches and a faulty cable, on screen and in print" cable_scene
check "a sign-off, on screen and in print" sign_off_scene
check "a trend, on screen and in print" trend_scene
check "8 ports of the lab: the culprit and hovered figures" lab_scene
check "hostile host names stay text" scene hostile '</script><img src=x onerror=alert(1)> mlx5_0'
check "1,024 ports: the culprit, hovered figures and zoom" scene large 'node2 mlx5_5 port 1'
exit "$failed"
