#!/usr/bin/env bash
# The RPM asks only for what rhel.txt lists.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
spec=$top_srcdir/packaging/rdmabench.spec

# Reads lines of NAME or NAME >= VERSION.
are_on_rhel() {
    local name version oldest count=0
    while read -r name _ version; do
        oldest=$(awk -v name="$name" '$1 == name { print $3 + 0 ? $3 : 0 }' \
            "$top_srcdir/tests/packaging/rhel.txt")
        [[ $oldest ]] || fail "rhel.txt lacks $name"
        printf '%s\n' "$version" "$oldest" | sort -CV || fail "RHEL's $name is only $oldest"
        count=$((count + 1))
    done
    holds "$count > 0"
}

needs_rpm() {
    command -v rpmbuild >/dev/null || skip 'rpmbuild is not installed'
}

what_the_build_needs_is_on_rhel() {
    needs_rpm
    rpmspec -q --buildrequires "$spec" >needed
    are_on_rhel <needed
}

the_spec_asks_for_each_library_that_configure_does() {
    needs_rpm
    diff <(rpmspec -q --buildrequires "$spec" | sed -n 's/^pkgconfig(\(.*\))/\1/p' | sort) \
        <(sed -n 's/.*PKG_CHECK_MODULES(\[[A-Z0-9_]*\], \[\([^]]*\)\].*/\1/p' \
            "$top_srcdir"/{configure.ac,m4/*.m4} | sed 's/ lib/\nlib/g' | sort)
}

# This build's files are packed by the spec, so that rpmbuild works out the requirements.
what_the_package_needs_is_on_rhel() {
    needs_rpm
    MAKEFLAGS='' make -C "$top_builddir" install DESTDIR="$PWD/root" prefix=/usr
    sed '/^%license/d' "$spec" >short.spec # it needs the unpacked source
    rpmbuild -bb --short-circuit --noclean --nodeps --buildroot "$PWD/root" \
        --define "_topdir $PWD" --define "_dbpath $PWD/db" short.spec
    rpm -qp --dbpath "$PWD/db" --requires RPMS/*/rdmabench-[0-9]*.rpm >needed
    grep -qx openmpi needed
    grep -q '^libibverbs\.so' needed
    # The versions of symbols, and sanitizers, come from the machine that builds.
    sed -E '/^(rpmlib\(|lib[a-z]*san\.so)/d; s/(\.so[.0-9]*)\(.*/\1/' needed | are_on_rhel
}

check what_the_build_needs_is_on_rhel
check the_spec_asks_for_each_library_that_configure_does
check what_the_package_needs_is_on_rhel
done_testing
