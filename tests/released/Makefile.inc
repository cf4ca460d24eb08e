# What the released program saved and gave. See README.md in this folder.
QUICK_TESTS += tests/released/test.sh
EXTRA_DIST += tests/released/README.md tests/released/record.sh tests/released/compare.jq \
	tests/released/exit-codes tests/released/results tests/released/outputs
