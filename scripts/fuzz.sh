#!/usr/bin/env bash
# Runs each fuzz target under the given folders for FUZZTIME. A failing input is saved in its package's
# testdata/fuzz, where `go test` runs it from then on.
set -uo pipefail

failed=0
while IFS=: read -r file declaration; do
	target=${declaration#func }
	echo "fuzz ${file%/*} $target"
	if ! output=$(go -C "${file%/*}" test -vet=off -run '^$' -fuzz "^$target\$" -fuzztime "${FUZZTIME:-5s}" -fuzzminimizetime 1s -parallel 1 2>&1); then
		# Go sometimes reports the end of FUZZTIME itself as a failure, with no failing input.
		if grep -qx "    context deadline exceeded" <<<"$output"; then continue; fi
		echo "$output"
		failed=1
	fi
done < <(grep -rEo --include='*_test.go' --exclude-dir=node_modules '^func Fuzz\w+' "$@")
exit $failed
