# Runs the Beam transforms on the embedded Prism runner, which listens on loopback
# only, and compares their result with the local one. Then runs their example.
set -euo pipefail
cd diffeq/ensemble/sweep
go test ./...
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
go build -o "$scratch/sweep" ./example
cd "$scratch"
./sweep
