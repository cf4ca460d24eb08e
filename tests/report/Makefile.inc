REPORT_FIXTURE = tests/report/fixture.h tests/report/fixture.c
EXTRA_DIST += tests/report/samples/format-1.jsonl

UNIT_TESTS += tests/report/test_file
tests_report_test_file_SOURCES = tests/report/test_file.c $(REPORT_FIXTURE)
tests_report_test_file_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/report/test_text
tests_report_test_text_SOURCES = tests/report/test_text.c $(REPORT_FIXTURE)
tests_report_test_text_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/report/test_formats
tests_report_test_formats_SOURCES = tests/report/test_formats.c $(REPORT_FIXTURE)
tests_report_test_formats_LDADD = $(UNIT_LDADD)
