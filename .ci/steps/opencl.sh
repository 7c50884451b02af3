# Runs the kernels on PoCL, an OpenCL driver for the CPU. With -device a missing
# device fails the tests, which would otherwise skip.
set -euo pipefail
if ! dpkg -s pocl-opencl-icd >/dev/null 2>&1; then
  root=()
  [ "$(id -u)" = 0 ] || root=(sudo)
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y pocl-opencl-icd
fi
CGO_ENABLED=0 go test -count=1 ./parallel/opencl -device
