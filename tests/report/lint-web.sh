#!/bin/sh
# Lints the HTML report's sources and their test, first installing the linters if they are absent.
set -eu
cd "$(dirname "$0")"
[ -x node_modules/.bin/eslint ] || npm ci --no-audit --no-fund
cd ../..
tools=tests/report/node_modules/.bin
$tools/eslint --config tests/report/eslint.config.js --max-warnings 0 \
    src/report/html/*.js src/report/html/*.css tests/report/*.js
$tools/html-validate --config tests/report/htmlvalidate.json src/report/html/page.html
