EXTRA_DIST += tools/check-install.sh tools/layers.awk tools/lint.sh

.PHONY: lint print-lint-flags
lint:
	$(srcdir)/tools/lint.sh .
print-lint-flags: config.h
	@echo $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(MPI_CPPFLAGS) $(CPPFLAGS) $(PRODUCT_CFLAGS)

# What `make reference` writes is kept with the source, since a cross build cannot run the tool.
check_PROGRAMS += tools/reference/fill
QUICK_TESTS += tools/reference/test.sh
EXTRA_DIST += tools/reference/bash.in tools/reference/man.in tools/reference/markdown.in \
	tools/reference/thresholds.in

.PHONY: reference
reference: tools/reference/fill$(EXEEXT)
	tools/reference/fill man <$(srcdir)/tools/reference/man.in >$(srcdir)/man/rdmabench.1
	tools/reference/fill markdown <$(srcdir)/tools/reference/markdown.in >$(srcdir)/docs/options.md
	tools/reference/fill markdown <$(srcdir)/tools/reference/thresholds.in \
		>$(srcdir)/docs/thresholds.md
	tools/reference/fill bash <$(srcdir)/tools/reference/bash.in \
		>$(srcdir)/completion/rdmabench.bash
