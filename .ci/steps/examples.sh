# Runs every example, in a scratch folder for its pictures.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
go build -o "$scratch/" ./examples/...
cd "$scratch"
for example in *; do
  echo "-- $example"
  "./$example"
done
