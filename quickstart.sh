#!/usr/bin/env bash
# From a fresh Debian machine to a first result, or to a full test run.
set -euo pipefail

usage() {
    cat <<'END'
usage: ./quickstart.sh run [ARG...]   measure this machine's RDMA ports, or emulated ones if it has
                                      none; the arguments go to rdmabench
       ./quickstart.sh test           run the linters and all tests
       ./quickstart.sh quick          run the tests that are short and need no virtual machine
All install the Debian packages that are missing, as root or with sudo, and build in build/.
Where there is micromamba, "test" also puts Open MPI 5 and the GPU vendors' headers there.
END
}

# PACKAGE, or PACKAGE:COMMAND where that command from any source will do.
build_packages=(gcc:gcc libc6-dev make:make autoconf:autoreconf automake:automake
    pkg-config:pkg-config libibverbs-dev librdmacm-dev ibverbs-providers libhwloc-dev
    libyajl-dev libyaml-dev nettle-dev libexpat1-dev libibnetdisc-dev libibmad-dev libibumad-dev)
quick_packages=(libcmocka-dev jq:jq perftest:ib_write_lat ibverbs-utils:ibv_devinfo procps:ps
    man-db:man)
test_packages=("${quick_packages[@]}" rdmacm-utils:rping clang-format:clang-format
    clang-tidy:clang-tidy shellcheck:shellcheck chromium:chromium nodejs:node npm:npm
    mpich:mpiexec.mpich libmpich-dev rpm:rpmbuild ibsim-utils infiniband-diags)
passed=0 failed=0 skipped=0 failures=() retries=()

say() {
    echo "== $*" >&2
}

is_installed() {
    if [[ $1 == *:* ]]; then
        command -v "${1#*:}" >/dev/null
    else
        dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null
    fi
}

install_missing() {
    local wanted missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    if ! command -v apt-get >/dev/null; then
        say "No apt here, so nothing is installed: configure will name what is missing"
        return
    fi
    for wanted; do
        is_installed "$wanted" || missing+=("${wanted%:*}")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            say "There is no sudo. As root, run: apt-get install ${missing[*]}"
            return 1
        fi
        apt=(sudo "${apt[@]}")
    fi
    say "Installing ${missing[*]}"
    "${apt[@]}" update || say "Some package lists could not be updated"
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null </dev/null
}

default_mpi_is_open_mpi() {
    [[ $(mpicc --showme:version 2>&1) == *"Open MPI"* && $(mpirun --version 2>&1) == *Open* ]]
}

# The launch lines here and in the tests are Open MPI's. Where another MPI is the default, Open MPI
# comes first on this script's PATH, and the machine's choice stays as it is.
choose_open_mpi() {
    local tool
    default_mpi_is_open_mpi && return
    mkdir -p build/open-mpi
    for tool in mpicc mpirun mpiexec; do
        ln -sf "/usr/bin/$tool.openmpi" "build/open-mpi/$tool"
    done
    PATH=$PWD/build/open-mpi:$PATH
    hash -r
    default_mpi_is_open_mpi && return
    say "This needs Open MPI's mpicc and mpirun on PATH. For other MPIs see docs/install.md"
    return 1
}

# set_up PACKAGE...
set_up() {
    default_mpi_is_open_mpi || set -- "$@" libopenmpi-dev openmpi-bin
    install_missing "$@" && choose_open_mpi || return
    if [[ -f config.status ]]; then
        say "This folder is configured for a build in place: run 'make distclean' first"
        return 1
    fi
    [[ -x configure ]] || quietly ./autogen.sh
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    echo "$output" >&2
    return 1
}

# build FOLDER [CONFIGURE-ARG...]. It configures every time, since packages may have come or gone.
build() (
    mkdir -p "$1" && cd "$1" || return
    shift
    if [[ -f Makefile && $(cat configured-with 2>/dev/null) != "$*" ]]; then
        make clean >/dev/null 2>&1 || find . -name '*.o' -delete
    fi
    quietly ../configure "$@" && echo "$*" >configured-with && quietly make -j"$(nproc)"
)

has_rdma_device() {
    compgen -G '/sys/class/infiniband/*/ports/*' >/dev/null &&
        compgen -G '/dev/infiniband/uverbs*' >/dev/null
}

run_main_job() {
    local ports
    set_up "${build_packages[@]}"
    say "Building in build/"
    build build
    if has_rdma_device; then
        ports=$(awk '/ACTIVE/ { n++ } END { print n + 0 }' /sys/class/infiniband/*/ports/*/state)
        say "Measuring this machine's RDMA ports, of which $ports are active"
        exec mpirun -np $((ports > 2 ? ports : 2)) --allow-run-as-root --oversubscribe \
            --bind-to none --mca pml ob1 --mca btl self,vader build/rdmabench "$@"
    fi
    say "This machine has no RDMA device: using 4 Soft-RoCE hosts in a virtual machine"
    tests/lab/softlab setup
    trap 'say "These figures are emulated: they say nothing about any hardware"' EXIT
    tests/lab/softlab --rxe 4 -- mpirun --hostfile /run/hosts build/rdmabench "$@"
}

record_failure() {
    failed=$((failed + 1))
    failures+=("$1")
}

# step NAME COMMAND...: counts only if it fails.
step() {
    local began=$SECONDS status=0
    say "$1"
    "${@:2}" || status=$?
    ((status == 0)) || record_failure "$1"
    say "$1: $((SECONDS - began)) s"
    return "$status"
}

# suite FOLDER MAKE-ARG...: runs tests and counts them. One at a time, since a guest needs two
# cores to itself, unless a MAKE-ARG says otherwise.
suite() {
    local began=$SECONDS status=0 failed_before=$failed passed_before=$passed file result name
    say "make -C $*"
    find "$1" -name '*.trs' -delete
    make -j1 --no-print-directory -C "$@" || status=$?
    while IFS=' ' read -r file result; do
        name=${file%.trs:*}
        case $result in
        PASS | XFAIL) passed=$((passed + 1)) ;;
        SKIP) skipped=$((skipped + 1)) ;;
        *) record_failure "$name.log" ;;
        esac
    done < <(grep -r --include='*.trs' '^:test-result:' "$1")
    while read -r file; do
        mapfile -t -O ${#retries[@]} retries < <(sed -n "s|^# timing retry: |${file%.trs}: |p" "${file%.trs}.log")
    done < <(find "$1" -name '*.trs')
    if ((failed > failed_before)); then
        printf '%s\n' "${failures[@]:failed_before}" | sort -u | xargs tail -v -n 200 || :
    elif ((status != 0 || passed == passed_before)); then
        record_failure "make -C $*"
    fi
    say "make -C $*: $((SECONDS - began)) s"
}

set_up_lab() {
    tests/lab/softlab setup && tests/lab/softlab ready
}

# For tests/mpi/others.sh. Debian 12 has no Open MPI 5.
set_up_open_mpi_5() {
    [[ ! -x build/open-mpi-5/bin/mpirun ]] || return 0
    if ! command -v micromamba >/dev/null; then
        say "There is no micromamba, so the tests of Open MPI 5 will be skipped"
        return
    fi
    quietly micromamba create --yes --prefix "$PWD/build/open-mpi-5" \
        --override-channels --channel conda-forge openmpi=5
}

# For tests/gpu/headers.sh. Only headers are wanted, so nothing that these depend on is fetched.
set_up_gpu_headers() {
    local folder=$PWD/build/gpu-headers
    [[ ! -d $folder/hip ]] || return 0
    if ! command -v micromamba >/dev/null || ! command -v apt-get >/dev/null; then
        say "There is no micromamba or no apt, so the tests of the GPU vendors' headers will be skipped"
        return
    fi
    quietly micromamba create --yes --no-deps --prefix "$folder/conda" --override-channels \
        --channel conda-forge cuda-cudart-dev_linux-64 rocr-runtime rdma-core &&
        (cd "$folder" && quietly apt-get download libamdhip64-dev && dpkg-deb -x ./*.deb hip)
}

# For tests/sim/live.sh. Unpacked, not installed: its service would manage this machine's fabric.
set_up_opensm() (
    [[ ! -x build/opensm/usr/sbin/opensm ]] && command -v apt-get >/dev/null || return 0
    mkdir -p build/opensm && cd build/opensm &&
        quietly apt-get download opensm libopensm9 libosmcomp5 libosmvendor5 libwrap0 || return
    for package in ./*.deb; do dpkg-deb -x "$package" . || return; done
)

build_plain() {
    build build --enable-werror && quietly make -C build -j"$(nproc)" check TESTS=
}

build_sanitized() {
    build build-san --enable-sanitizers CFLAGS='-g -O0' &&
        quietly make -C build-san -j"$(nproc)" unit-tests
}

sum_up() {
    ((failed == 0)) || printf 'FAILED: %s\n' "${failures[@]}" | uniq
    ((${#retries[@]} == 0)) || printf 'RETRIED: %s\n' "${retries[@]}"
    echo "Retries for timing: ${#retries[@]}"
    echo "$passed passed, $failed failed$( ((skipped == 0)) || echo ", $skipped skipped")"
    ((failed == 0))
}

run_quick_tests() {
    unset MAKEFLAGS ONLY
    if step "Setting up" set_up "${build_packages[@]}" "${quick_packages[@]}" &&
        step "Building in build/" build_plain; then
        suite build -j"$(nproc)" check-quick
    fi
    sum_up
}

run_tests() {
    local lab plain=yes sanitized=yes
    unset MAKEFLAGS ONLY QUICK SKIP_LAB
    if step "Setting up" set_up "${build_packages[@]}" "${test_packages[@]}"; then
        quietly set_up_lab & # which mostly waits for downloads
        lab=$!
        step "Setting up Open MPI 5" set_up_open_mpi_5 || :
        step "Fetching the GPU vendors' headers" set_up_gpu_headers || :
        step "Unpacking OpenSM" set_up_opensm || :
        step "Building in build/" build_plain || plain=
        step "Building with sanitizers in build-san/" build_sanitized || sanitized=
        step "Setting up the lab" wait "$lab" || :
        if [[ $plain ]]; then
            step "Linting" tools/lint.sh build || :
            SANITIZED_LATER=$sanitized suite build -j2 check LAB_TESTS=
            suite build check-lab
        fi
        if [[ $sanitized ]]; then
            suite build-san -j"$(nproc)" check-sanitized
            suite build-san check TESTS=tests/lab/sanitized.sh check_PROGRAMS=
        fi
    fi
    sum_up
}

cd "$(dirname "$0")"
case ${1:-}:$# in
run:*) run_main_job "${@:2}" ;;
test:1) run_tests </dev/null 2>&1 ;;
quick:1) run_quick_tests </dev/null 2>&1 ;;
-h:1 | --help:1) usage ;;
*)
    usage >&2
    exit 2
    ;;
esac
