# Real drivers in a virtual machine. See README.md in this folder.
LAB_TESTS = tests/lab/main-job.sh tests/lab/transports.sh tests/lab/faults.sh \
	tests/lab/patterns.sh tests/lab/threads.sh tests/lab/chaos.sh tests/lab/slurm.sh tests/lab/boot.sh \
	tests/lab/clos.sh
EXTRA_DIST += tests/lab/README.md tests/lab/lab.sh tests/lab/many-ranks.sh \
	tests/lab/sanitized.sh tests/lab/softlab tests/lab/retranslate.c \
	tests/lab/guest-fabric tests/lab/guest-init tests/lab/guest-rsh tests/lab/guest-slurm
