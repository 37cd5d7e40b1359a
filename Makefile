.PHONY: build setup setup-tests demo test snapshots bench gpu-bundle

build: setup
	cargo build --release

setup:
	@scripts/setup.sh

setup-tests:
	@scripts/setup.sh tests

demo: build
	FERRY_TRACE=1 target/release/ferry run examples/saxpy.c

# The tests use the release build, so that `make demo` and `make test` compile Ferry once between them.
test: setup-tests build
	cargo test --release

snapshots: build
	UPDATE_EXPECT=1 cargo test --release --test diagnostics

# BENCH takes kernel names and the options of `ferry-bench --help`.
bench: build
	@scripts/setup.sh peers
	target/release/ferry-bench $(BENCH)

# BUNDLE takes the options of `gpu-bundle pack`, such as `--offload-arch=sm_80`.
gpu-bundle: setup-tests build
	target/release/gpu-bundle pack target/gpu-bundle $(BUNDLE)
