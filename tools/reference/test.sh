#!/usr/bin/env bash
# The man page, the reference pages and the completion are up to date, and work.
# shellcheck source=../../tests/lib.sh disable=SC2317 # check calls the cases
. "$(dirname "$0")/../../tests/lib.sh"

# is_current FORMAT FILE [TEMPLATE]
is_current() {
    "$top_builddir/tools/reference/fill" "$1" <"$top_srcdir/tools/reference/${3:-$1}.in" >fresh
    diff "$top_srcdir/$2" fresh || fail "$2 is stale: run 'make reference'"
}

man_page_renders_every_option_without_warnings() {
    man --version >/dev/null 2>&1 || skip "man is not installed"
    LC_ALL=C.UTF-8 MANWIDTH=80 exits 0 man --warnings -l "$top_srcdir/man/rdmabench.1"
    equal "$(<err)" ""
    "$RDMABENCH" --help | grep -Eo -- '^ +(-., )?--[^ ]+' | grep -o -- '--.*' >names
    holds "$(wc -l <names) > 50"
    while read -r name; do
        grep -Eq -- "^ +(-., )?$name( |\$)" out || fail "$name is missing"
    done <names
}

# offers WORD...: what Tab offers at the end of `rdmabench WORD...`
offers() {
    compopt() { echo "(files)"; }
    COMP_WORDS=(rdmabench "$@") COMP_CWORD=$#
    _rdmabench
    printf '%s\n' "${COMPREPLY[@]}" | sort | xargs
}

completion_follows_the_context() {
    # shellcheck source=/dev/null
    . "$top_srcdir/completion/rdmabench.bash"
    equal "$(offers re)" "read_bw read_lat report"
    equal "$(offers write_lat re)" "read_bw read_lat"
    equal "$(offers --verify write_)" "write_bw write_lat"
    equal "$(offers --max)" "--max-lat --max-p99"
    equal "$(offers -c U)" "UC UD"
    equal "$(offers --rails =)" "all within"
    equal "$(offers --atomic-type = C)" "CMP_AND_SWAP"
    equal "$(offers -n '')" ""
    equal "$(offers devices '')" ""
    equal "$(offers --csv '')" "(files)"
    equal "$(offers compare old.jsonl '')" "(files)"
    equal "$(offers report run.jsonl --ht)" "--html"
}

check is_current man man/rdmabench.1
check is_current markdown docs/options.md
check is_current markdown docs/thresholds.md thresholds
check is_current bash completion/rdmabench.bash
check man_page_renders_every_option_without_warnings
check completion_follows_the_context
done_testing
