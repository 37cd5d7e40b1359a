.PHONY: build setup demo test snapshots bench gpu-bundle

build: setup
	cargo build --release

setup:
	@scripts/setup.sh

demo: build
	FERRY_TRACE=1 target/release/ferry run examples/saxpy.c

# The tests use the release build, so that `make demo` and `make test` compile Ferry once between them.
test: build
	cargo test --release

snapshots: build
	UPDATE_EXPECT=1 cargo test --release --test diagnostics

# BENCH takes kernel names and `--rounds=N`.
bench: build
	@scripts/setup.sh peers
	target/release/ferry-bench $(BENCH)

# BUNDLE takes the options of `gpu-bundle pack`, such as `--offload-arch=sm_80`.
gpu-bundle: build
	target/release/gpu-bundle pack target/gpu-bundle $(BUNDLE)
