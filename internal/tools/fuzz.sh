#!/bin/sh
# fuzz.sh TIME [PATTERN]
# Runs every fuzz target whose PACKAGE:TARGET matches, each on a core of its own.
# A finding is saved under the package's testdata/fuzz, where the ordinary tests run it.
set -u
grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9]*' internal | sed 's|/[^/]*:func |:|' | grep -E "${2:-.}" | sort |
	xargs -n 1 -P "$(getconf _NPROCESSORS_ONLN)" sh -c '
		if out=$(go test "./${2%:*}" -run="^\$" -fuzz="^${2#*:}\$" -fuzztime="$1" -fuzzminimizetime=20x -parallel=1 2>&1); then
			echo "$2 $(echo "$out" | grep -o "execs: [0-9]*" | tail -n 1)"
		else
			printf "%s FAILED\n%s\n" "$2" "$(echo "$out" | grep -v "^fuzz: ")"
			exit 1
		fi' fuzz "$1"
