# Lints every module, tests included, with a pinned golangci-lint.
set -euo pipefail
version=v2.15.0
bin="$(go env GOCACHE)/golangci-lint-$version"
[ -x "$bin/golangci-lint" ] || GOBIN="$bin" go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$version"
for module in $(git ls-files '*go.mod' | xargs -n1 dirname); do
  (cd "$module" && "$bin/golangci-lint" run --allow-parallel-runners ./...)
done
