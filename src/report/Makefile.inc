librdmabench_a_SOURCES += include/rdmabench/report.h \
	src/report/blame.h src/report/blame.c \
	src/report/compare/compare.h src/report/compare/compare.c \
	src/report/compare/steps.c \
	src/report/csv.c \
	src/report/document/document.h src/report/document/document.c \
	src/report/document/patterns.c \
	src/report/document/setup.c \
	src/report/document/tests.c \
	src/report/drain.c \
	src/report/emit.h src/report/emit.c \
	src/report/escape.h src/report/escape.c \
	src/report/fields.h src/report/fields.c \
	src/report/file/header.c \
	src/report/file/lift.h src/report/file/lift.c \
	src/report/file/parse.h src/report/file/parse.c \
	src/report/file/read.c \
	src/report/file/records.h \
	src/report/file/round.c \
	src/report/file/save.c \
	src/report/html/html.h src/report/html/html.c \
	src/report/html/pictures.c \
	src/report/json.c \
	src/report/junit.c \
	src/report/prometheus.c \
	src/report/summary/grid.h src/report/summary/grid.c \
	src/report/summary/patterns.c \
	src/report/summary/spread.c \
	src/report/summary/summary.h src/report/summary/summary.c \
	src/report/text/matrix.c \
	src/report/text/text.h src/report/text/text.c \
	src/report/words.h src/report/words.c

HTML_ASSETS = $(srcdir)/src/report/html/page.html $(srcdir)/src/report/html/page.css \
	$(srcdir)/src/report/html/page.js $(srcdir)/src/report/html/maps.js \
	$(srcdir)/src/report/html/charts.js
EXTRA_DIST += src/report/html/embed.sh $(HTML_ASSETS)
nodist_librdmabench_a_SOURCES = src/report/html/assets.c
CLEANFILES += src/report/html/assets.c
src/report/html/assets.c: $(srcdir)/src/report/html/embed.sh $(HTML_ASSETS)
	$(AM_V_GEN)$(MKDIR_P) src/report/html && \
	$(SHELL) $(srcdir)/src/report/html/embed.sh $(HTML_ASSETS) >$@.new && mv $@.new $@

EXTRA_DIST += docs/outputs.md docs/report.png
