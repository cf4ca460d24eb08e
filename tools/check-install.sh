#!/usr/bin/env bash
# Run by hand before a release, as root. Installs the committed tree in three ways outside the
# checkout, and runs the main job with each in the lab. The Debian package is removed afterwards.
set -euo pipefail

top=$(cd "$(dirname "$0")/.." && pwd)
if [[ -e /usr/bin/rdmabench ]]; then
    echo "check-install.sh: rdmabench is installed already; remove it first" >&2
    exit 2
fi
work=$(mktemp -d)
trap 'dpkg --purge rdmabench >/dev/null 2>&1; rm -rf "$work"' EXIT

# step NAME: runs that function in a folder of its own, and shows its output if it fails.
step() {
    echo "== $1"
    mkdir "$work/$1"
    (cd "$work/$1" && "$1") >"$work/log" 2>&1 &
    wait $! && return # in the background, since set -e is off inside a condition
    tail -n 40 "$work/log"
    exit 1
}

from_git() {
    git clone "file://$top" .
    ./autogen.sh
    ./configure --prefix="$work/git"
    make -j"$(nproc)" install
    make dist
    mv rdmabench-*.tar.gz "$work/source.tar.gz"
    tar -tf "$work/source.tar.gz" | cut -d/ -f2- >distributed
    echo "Files that the tarball lacks:"
    ! git ls-files ':!*.gitignore' | grep -vxFf distributed
}

unpack() {
    mkdir source
    tar -xf "$work/source.tar.gz" -C source --strip-components=1
}

from_tarball() {
    unpack
    source/configure --prefix="$work/tarball"
    make -j"$(nproc)" install
}

from_package() {
    unpack
    (cd source && dpkg-buildpackage --build=binary --no-sign)
    dpkg --install rdmabench_*.deb
}

step from_git
step from_tarball
step from_package
rm -rf "$work"/from_*

cd "$work"
# shellcheck disable=SC2016 # the guest expands these
"$top/tests/lab/softlab" --rxe 3 -- bash -ec '
    for prefix; do
        echo "== $prefix/bin/rdmabench"
        ls "$prefix"/share/bash-completion/completions/rdmabench
        mpirun --hostfile /run/hosts "$prefix/bin/rdmabench" --save run.jsonl --force
    done' bash "$work/git" "$work/tarball" /usr
echo "All three installs ran the main job."
