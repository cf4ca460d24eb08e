# What is installed beside the program, and the packages' recipes.
dist_man1_MANS = man/rdmabench.1

dist_doc_DATA = README.md

exampledir = $(docdir)/examples
dist_example_DATA = examples/acceptance.sbatch examples/Containerfile examples/check-job.yaml

# All of docs/ is the manual. It keeps its folder, so that the README's links hold.
EXTRA_DIST += docs completion/rdmabench.bash
completiondir = $(datadir)/bash-completion/completions

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(docdir)/docs' '$(DESTDIR)$(completiondir)'
	$(INSTALL_DATA) $(srcdir)/docs/*.md $(srcdir)/docs/*.png '$(DESTDIR)$(docdir)/docs'
	$(INSTALL_DATA) $(srcdir)/completion/rdmabench.bash '$(DESTDIR)$(completiondir)/rdmabench'

uninstall-local:
	rm -f '$(DESTDIR)$(completiondir)/rdmabench'
	for page in $(srcdir)/docs/*; do rm -f '$(DESTDIR)$(docdir)'/docs/"$${page##*/}"; done

EXTRA_DIST += packaging/rdmabench.spec debian/changelog debian/control debian/copyright \
	debian/rules debian/source/format debian/source/options

SCRIPT_TESTS += tests/packaging/rpm.sh
EXTRA_DIST += tests/packaging/rhel.txt

dist-hook:
	grep -qx 'Version: *$(VERSION)' $(srcdir)/packaging/rdmabench.spec
	head -n 1 $(srcdir)/debian/changelog | grep -qF '($(VERSION))'
