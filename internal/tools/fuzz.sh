#!/bin/sh
# fuzz.sh TIME [PATTERN]
# Runs every fuzz target whose PACKAGE:TARGET matches, one after another.
# A finding is saved under the package's testdata/fuzz, where the ordinary tests run it.
set -u
status=0
for found in $(grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9]*' internal | sed 's|/[^/]*:func |:|' | grep -E "${2:-.}" | sort); do
	printf '%s ' "$found"
	if out=$(go test "./${found%:*}" -run='^$' -fuzz="^${found#*:}\$" -fuzztime="$1" -fuzzminimizetime=20x ${FUZZFLAGS:-} 2>&1); then
		echo "$out" | grep -o 'execs: [0-9]*' | tail -n 1
	else
		printf 'FAILED\n%s\n' "$(echo "$out" | grep -v '^fuzz: ')"
		status=1
	fi
done
exit $status
