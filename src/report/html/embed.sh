#!/bin/sh
# Prints C source that holds each FILE as a string: page.css becomes rb_page_css.
set -eu
for file; do
    name=$(basename "$file" | tr . _)
    bytes=$(od -An -v -tu1 "$file")
    printf 'const unsigned char rb_%s[] = {\n' "$name"
    printf '%s\n' "$bytes" | sed 's/[0-9][0-9]*/&,/g'
    printf '0};\n'
done
