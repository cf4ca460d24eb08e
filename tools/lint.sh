#!/usr/bin/env bash
# Runs the linters. Exits 1 if any of them objects, and otherwise 3 if any could not check.
# usage: tools/lint.sh [BUILD-FOLDER [LINTER...]]     the folder is configured; build/ by default
# shellcheck disable=SC2317 # the linters are called by name
set -uo pipefail

build=$(cd "${1:-$(dirname "$0")/../build}" && pwd) || exit 2
linters=("${@:2}")
((${#linters[@]})) || linters=(format layers cycles shell web tidy module)
cd "$(dirname "$0")/.." || exit 2

# sources FIND-TEST...: found without git, which a tarball lacks.
sources() {
    find ./*.sh .ci benchmarks examples include src tests tools -name node_modules -prune -o \
        -type f "$@" -print | sort
}

# A linter returns this if it could not check.
unchecked=77

needs() {
    command -v "$1" >/dev/null && return
    echo "$1 is not installed"
    return "$unchecked"
}

lint_format() {
    needs clang-format || return
    sources -name '*.[ch]' ! -name assets.c | xargs clang-format --dry-run --Werror
}

lint_layers() {
    find include src benchmarks -name '*.[ch]' -exec awk -f tools/layers.awk {} +
}

# No file calls, or includes, one that calls or includes it in turn. tsort names any such circle.
lint_cycles() {
    local objects
    mapfile -t objects < <(find src benchmarks -name '*.c' ! -name main.c | sed "s,^,$build/objects/,; s/c$/o/")
    if ! ls "${objects[@]}" >/dev/null 2>&1; then
        echo "The program is not built in $build"
        return "$unchecked"
    fi
    nm -Ag "${objects[@]}" | awk '{ sub(/:.*/, "", $1) }
        $2 == "U" { used[$1 " " $3] }
        $2 != "U" { home[$3] = $1 }
        END { for (use in used) if (split(use, word) && word[2] in home) print word[1], home[word[2]] }' |
        tsort >/dev/null || return
    grep -rHo --include='*.h' '^#include "[^"]*' include src benchmarks |
        sed -E 's,^[^:]*/([^/:]*):.*[/"],\1 ,' | tsort >/dev/null
}

lint_shell() {
    needs shellcheck || return
    sources ! -name '*.[cho]' |
        xargs awk 'FNR == 1 && (FILENAME ~ /\.(sh|bash)$/ || /^#!.*[\/ ](ba)?sh( |$)/) {
            print FILENAME } { nextfile }' |
        xargs shellcheck --external-sources --source-path=SCRIPTDIR
}

lint_web() {
    needs node || return
    tests/report/lint-web.sh
}

without_counts() {
    sed -E '/^[0-9]+ warnings? generated\.$/d'
}

# Warnings are left to the compiler. One file a process: given several, clang-tidy 14 reports
# va_list errors that are not there.
# The analyzer gets a tenth of its usual budget a function, which keeps the suite short. For its
# full depth, set TIDY_NODES=225000.
lint_tidy() {
    local flags
    needs clang-tidy || return
    flags=$(make -s --no-print-directory -C "$build" print-lint-flags | tail -n 1) || return
    flags+=" -Wno-everything -Xclang -analyzer-config -Xclang max-nodes=${TIDY_NODES:-20000}"
    # shellcheck disable=SC2086 # the flags are words
    find "$PWD"/{benchmarks,src,tests,tools} -name node_modules -prune -o \
        -name '*.c' ! -name assets.c ! -name retranslate.c -print0 |
        (cd "$build" && xargs -0 -P "$(nproc)" -I FILE clang-tidy --quiet FILE -- $flags 2>&1) |
        without_counts
}

# The lab's kernel module, against the headers that the lab has kept.
lint_module() {
    local headers
    needs clang-tidy || return
    if ! headers=$(tests/lab/softlab headers); then
        echo "There are no kernel headers until 'tests/lab/softlab setup' has run"
        return "$unchecked"
    fi
    clang-tidy --quiet tests/lab/retranslate.c -- -nostdinc -Wno-everything -O2 \
        -isystem"$headers"{,/generated,/uapi,/generated/uapi} -includelinux/{kconfig,compiler_types}.h \
        -D__KERNEL__ -DMODULE -DKBUILD_MODNAME='"retranslate"' -DCC_USING_FENTRY 2>&1 | without_counts
}

status=0
for linter in "${linters[@]}"; do
    began=$SECONDS
    "lint_$linter"
    case $? in
    0) outcome=clean ;;
    "$unchecked") outcome='NOT CHECKED' status=$((status ? status : 3)) ;;
    *) outcome=FAILED status=1 ;;
    esac
    echo "lint $linter: $outcome, $((SECONDS - began)) s"
done
exit "$status"
