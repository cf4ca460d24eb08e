#!/usr/bin/env bash
# How softlab keeps its guest from crashing, and what it does when it crashes.
# shellcheck source=tests/lab/lab.sh
. "${BASH_SOURCE[0]%/*}/lab.sh"
need_lab
LIMIT_S=3000 # a guest may have to wait for another

boots_again_only_before_the_command() {
    # The first boot finds no program to start, and panics.
    mkdir bin
    cat >bin/qemu-system-x86_64 <<END
#!/bin/sh
mkdir booted 2>/dev/null && set -- "\$@" -append 'console=ttyS0 panic=-1 rdinit=/none'
exec $(command -v qemu-system-x86_64) "\$@"
END
    chmod +x bin/qemu-system-x86_64

    PATH=$PWD/bin:$PATH exits 124 "$softlab" --rxe 1 -- \
        sh -c 'echo once >>runs; sync; echo c >/proc/sysrq-trigger'
    equal "$(<runs)" once
    grep -q 'crashed while booting (attempt 1 ' err
    grep -q 'the guest crashed; its console' err
}

# Each switch of this setting patches the scheduler, which both CPUs are running. Without
# retranslate.c, about one switch in 60 ends in a panic.
survives_patches_to_its_running_code() {
    cat >switch.sh <<'END'
for cpu in 0 1; do taskset -c $cpu sh -c 'while :; do sleep 0; done' & done
repairs=/sys/module/retranslate/parameters/repairs
[[ -r $repairs ]] || exit 1
for ((i = 0; i < 500 && $(<$repairs) < 2; i++)); do
    echo $((i % 2)) >/proc/sys/kernel/sched_schedstats
done
echo "survived $i switches with $(<$repairs) repairs"
END
    exits 0 "$softlab" --rxe 1 -- bash switch.sh
    grep '^survived' out
}

slow_check survives_patches_to_its_running_code
slow_check boots_again_only_before_the_command
done_testing
