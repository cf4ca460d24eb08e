SYNTHETIC_MODEL = tests/synthetic/model.h tests/synthetic/model.c tests/synthetic/traffic.c \
	tests/synthetic/study.c

check_PROGRAMS += tests/synthetic/accuracy tests/synthetic/synthesize
tests_synthetic_accuracy_SOURCES = tests/synthetic/accuracy.c $(SYNTHETIC_MODEL)
tests_synthetic_synthesize_SOURCES = tests/synthetic/synthesize.c $(SYNTHETIC_MODEL)
