EXTRA_DIST += tools/layers.awk tools/lint.sh

.PHONY: lint print-lint-flags
lint:
	$(srcdir)/tools/lint.sh .
print-lint-flags: config.h
	@echo $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(CPPFLAGS) $(PRODUCT_CFLAGS)
