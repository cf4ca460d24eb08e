# shellcheck shell=bash
# Made by `make reference` from tools/reference/bash.in and the program's tables.

_rdmabench() {
    local tests=(
        write_lat
        read_lat
        send_lat
        atomic_lat
        write_bw
        read_bw
        send_bw
        atomic_bw
        ping
    )
    local -A takes=(
        [-s]='SIZES'
        [--size]='SIZES'
        [-a]='flag'
        [--all]='flag'
        [-n]='N'
        [--iters]='N'
        [-D]='TIME'
        [--duration]='TIME'
        [-b]='flag'
        [--bidirectional]='flag'
        [-c]='choice RC UC UD'
        [--connection]='choice RC UC UD'
        [-A]='choice FETCH_AND_ADD CMP_AND_SWAP'
        [--atomic_type]='choice FETCH_AND_ADD CMP_AND_SWAP'
        [--write_with_imm]='flag'
        [--verify]='flag'
        [-H]='flag'
        [--report-histogram]='flag'
        [-e]='flag'
        [--events]='flag'
        [-q]='N'
        [--qp]='N'
        [-t]='N'
        [--tx-depth]='N'
        [-r]='N'
        [--rx-depth]='N'
        [-l]='N'
        [--post_list]='N'
        [-Q]='N'
        [--cq-mod]='N'
        [-I]='BYTES'
        [--inline_size]='BYTES'
        [-o]='N'
        [--outs]='N'
        [--use_srq]='flag'
        [--use_hugepages]='flag'
        [--disable_pcie_relaxed]='flag'
        [--use_old_post_send]='flag'
        [-R]='flag'
        [--rdma_cm]='flag'
        [-m]='BYTES'
        [--mtu]='BYTES'
        [-u]='N'
        [--qp-timeout]='N'
        [-S]='N'
        [--sl]='N'
        [--tclass]='N'
        [-T]='N'
        [--tos]='N'
        [--pkey]='KEY'
        [-d]='DEVICES'
        [--ib-dev]='DEVICES'
        [-i]='N'
        [--ib-port]='N'
        [-x]='N'
        [--gid-index]='N'
        [--pkey_index]='N'
        [--numa-node]='N'
        [--keep-binding]='flag'
        [--use_cuda]='flag'
        [--use_cuda_bus_id]='ADDRESS'
        [--use_rocm]='flag'
        [--use_cuda_dmabuf]='flag'
        [--use_rocm_dmabuf]='flag'
        [--use_cuda_pcie_mapping]='flag'
        [--use_data_direct]='flag'
        [--pattern]='choice all-pairs quick one-to-all ring pairs bisection incast loaded-latency recheck own-host all-to-all cover'
        [--pairs]='file'
        [--recheck]='file'
        [--rails]='choice all within'
        [--rounds]='N'
        [--seed]='N'
        [--root]='RANK'
        [--fan-in]='N'
        [--peers]='N'
        [--no-load]='flag'
        [--concurrency]='N'
        [--soak]='TIME'
        [--timeout]='TIME'
        [--stall-timeout]='TIME'
        [--tree-width]='N'
        [--no-retest]='flag'
        [--retest-budget]='TIME'
        [--dry-run]='flag'
        [--resume]='file'
        [--save]='file'
        [--force]='flag'
        [--expect-hosts]='LIST'
        [--expect-ports]='N'
        [--min-bw]='RATE'
        [--max-lat]='TIME'
        [--max-p99]='TIME'
        [--limits]='file'
        [--baseline]='file'
        [--topology]='file'
        [--routes]='file'
        [--csv]='file'
        [--json]='file'
        [--html]='file'
        [--junit]='file'
        [--prometheus]='file'
        [--drain-list]='file'
        [--matrix]='file'
        [--write-contract]='file'
        [--title]='TEXT'
        [--note]='TEXT'
        [--verbose]='flag'
        [--quiet]='flag'
        [-F]='flag'
        [--CPU-freq]='flag'
        [-N]='flag'
        [--noPeak]='flag'
        [--report_gbits]='flag'
        [-p]='N'
        [--port]='N'
        [-z]='flag'
        [--comm_rdma_cm]='flag'
        [--ipv6-addr]='flag'
        [--bind_source_ip]='ADDRESS'
        [--dont_xchg_versions]='flag'
        [--perform_warm_up]='flag'
        [-f]='TIME'
        [--margin]='TIME'
        [--reversed]='flag'
        [--report-both]='flag'
        [--report-per-port]='flag'
        [-W]='NAMES'
        [--report-counters]='NAMES'
        [--force-link]='TYPE'
        [--cqe_poll]='N'
        [--disable_dynamic_polling]='flag'
        [--no_lock]='flag'
        [--wait_destroy]='TIME'
        [-h]='flag'
        [--help]='flag'
        [-V]='flag'
        [--version]='flag'
    )
    local word=${COMP_WORDS[COMP_CWORD]} at=$((COMP_CWORD - 1)) kind name offers=()

    # Bash splits --option=value into three words.
    if [[ $word == = ]]; then
        word=
    elif [[ ${COMP_WORDS[at]} == = ]]; then
        at=$((at - 1))
    fi
    kind=flag
    for name in "${!takes[@]}"; do
        [[ ${name//_/-} == "${COMP_WORDS[at]//_/-}" ]] && kind=${takes[$name]}
    done

    if [[ $kind == flag ]]; then
        case $word:" ${COMP_WORDS[*]:1:COMP_CWORD-1} " in
        -*) offers=("${!takes[@]}") ;;
        *" report "* | *" compare "*) kind="file" ;;
        *" devices "* | *" check "*) ;;
        *:"  ") offers=(devices check report compare "${tests[@]}") ;;
        *) offers=("${tests[@]}") ;;
        esac
    fi
    case $kind in
    choice*) read -ra offers <<<"${kind#choice}" ;;
    DEVICES) mapfile -t offers < <(command ls /sys/class/infiniband 2>/dev/null) ;;
    esac

    COMPREPLY=()
    for name in "${offers[@]}"; do
        [[ $name == "$word"* ]] && COMPREPLY+=("$name")
    done
    # With nothing on offer, bash then completes file names in its own way.
    [[ $kind != file ]] || compopt -o default
    return 0
}

complete -F _rdmabench rdmabench
