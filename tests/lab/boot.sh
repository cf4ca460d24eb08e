#!/usr/bin/env bash
# What softlab does when its guest crashes.
# shellcheck source=tests/lab/lab.sh
. "${BASH_SOURCE[0]%/*}/lab.sh"
need_lab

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

check boots_again_only_before_the_command
done_testing
