REPORT_FIXTURE = tests/report/fixture.h tests/report/fixture.c
EXTRA_DIST += tests/report/samples/format-1.jsonl tests/report/samples/lab-8-ports.jsonl

UNIT_TESTS += tests/report/test_file
tests_report_test_file_SOURCES = tests/report/test_file.c $(REPORT_FIXTURE)
tests_report_test_file_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/report/test_text
tests_report_test_text_SOURCES = tests/report/test_text.c $(REPORT_FIXTURE)
tests_report_test_text_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/report/test_formats
tests_report_test_formats_SOURCES = tests/report/test_formats.c $(REPORT_FIXTURE)
tests_report_test_formats_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/report/test_compare
tests_report_test_compare_SOURCES = tests/report/test_compare.c $(REPORT_FIXTURE)
tests_report_test_compare_LDADD = $(UNIT_LDADD)

check_PROGRAMS += tests/report/make_page
tests_report_make_page_SOURCES = tests/report/make_page.c $(REPORT_FIXTURE)
SCRIPT_TESTS += tests/report/browser.sh
EXTRA_DIST += tests/report/browser.js tests/report/signed.js tests/report/lint-web.sh tests/report/eslint.config.js \
	tests/report/htmlvalidate.json tests/report/package.json tests/report/package-lock.json \
	tests/report/.npmrc
