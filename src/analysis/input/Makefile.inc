librdmabench_a_SOURCES += \
	include/rdmabench/limits.h src/analysis/input/limits.c \
	include/rdmabench/pairs.h src/analysis/input/pairs.c \
	include/rdmabench/topology.h src/analysis/input/topology.c \
	src/analysis/input/formats.h src/analysis/input/ibnetdiscover.c \
	src/analysis/input/slurm_conf.c src/analysis/input/slurm_tree.c \
	src/analysis/input/slurm_yaml.c \
	src/analysis/input/lines.h src/analysis/input/lines.c \
	src/analysis/input/table.h src/analysis/input/table.c
