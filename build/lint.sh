#!/usr/bin/env bash
# Runs every static check, and fails at the end if one did.
. "$(dirname "$0")/common.sh"
PATH=$tools/bin:$PATH

govulncheck_version=v1.1.4

no_known_vulnerability() {
	local database=${GOVULNDB:-https://vuln.go.dev}
	if ! curl --silent --fail --max-time 5 --output /dev/null "$database/index/db.json.gz"; then
		say "Skipped: govulncheck's database cannot be reached."
		return
	fi
	go run "golang.org/x/vuln/cmd/govulncheck@$govulncheck_version" -db "$database" -tags "$window_tags" ./...
}

failed=()
check() {
	say "$*"
	"$@" || failed+=("$*")
}

build/need.sh compiler webkit node linters
check go vet ./...
# Only app has files that depend on the window's tags.
check golangci-lint run --build-tags "$window_tags" ./...
check golangci-lint run ./app
# Each other system means compiling everything again, for which CI has no time.
if [ -z "${CI:-}" ]; then
	check env CGO_ENABLED=0 GOOS=darwin go vet ./...
	check env CGO_ENABLED=0 GOOS=windows go vet ./...
fi
check npm --prefix frontend run --silent lint
check npm --prefix frontend run --silent check-vendor
check shellcheck --severity=warning --external-sources --source-path=build build/*.sh .ci/run
check no_known_vulnerability

for name in "${failed[@]}"; do say "Failed: $name"; done
[ ${#failed[@]} = 0 ]
