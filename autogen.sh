#!/bin/sh
# Makes ./configure in a git checkout. A release tarball has it already.
set -eu
cd "$(dirname "$0")"
exec autoreconf --install
