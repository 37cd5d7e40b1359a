#!/bin/sh
# Runs this folder's tests and benchmarks on the first GPU, and ends with a table. `./run.sh --help` lists the options.
exec "$(dirname "$0")/bin/gpu-bundle" run "$@"
