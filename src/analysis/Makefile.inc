librdmabench_a_SOURCES += include/rdmabench/analysis.h \
	src/analysis/survey.h src/analysis/survey.c src/analysis/cabling.c src/analysis/infer.c \
	src/analysis/rate.c \
	src/analysis/matrix.h src/analysis/matrix.c src/analysis/checks.c src/analysis/expect.c \
	src/analysis/tally.h src/analysis/tally.c \
	src/analysis/cause.h src/analysis/cause.c src/analysis/locate.c src/analysis/baseline.c \
	src/analysis/plan.c src/analysis/retest.c \
	src/analysis/verdict.h src/analysis/words.c src/analysis/describe.c \
	src/analysis/inventory.c src/analysis/notes.c src/analysis/coverage.c src/analysis/judge.c
