# `make test` is the gate. The other targets are for measuring and for longer searches.

FUZZ_SECONDS ?= 20
TABLES ?=
EVENT_LOGS ?= target/event-logs
FUZZ_TARGETS := $(basename $(notdir $(wildcard fuzz/fuzz_targets/*.rs)))
PYTHON := target/python/bin
PACKAGING := $(CURDIR)/target/packaging/bin
DATAFUSION := cargo run --release --manifest-path examples/datafusion/Cargo.toml
NATIVE := spark/target/native/linux-$(shell uname -m)

.PHONY: test test-duckdb test-loom lint format test-released test-rust test-spark test-spark-all test-differential test-queries test-small-heap test-huge test-arm test-dist test-asan soak mutants deny jar dist spark-demo bench bench-codecs bench-spark profile fuzz
.PHONY: chart test-spark-suites test-long-lived test-network test-tpc test-yarn test-datafusion test-page bench-arrow record-advice fit-advice

# Spark's tests mostly use one core, so they run beside the others.
test:
	$(MAKE) test-spark & spark=$$!; $(MAKE) lint test-released test-rust test-duckdb test-loom; others=$$?; \
		wait $$spark && exit $$others

$(PYTHON)/ruff:
	python3 -m venv target/python
	$(PYTHON)/pip install -q duckdb mypy ruff

lint: $(PYTHON)/ruff
	$(PYTHON)/ruff format --check -q .
	$(PYTHON)/ruff check -q .
	$(PYTHON)/mypy --no-error-summary benches packaging python tests/command
	mvn -B -q -f spark/pom.xml spotless:check
	cargo fmt --all --check
	rustfmt --check --edition 2024 fuzz/fuzz_targets/*.rs fuzz/fuzz_targets/*/*.rs examples/datafusion/src/*.rs examples/datafusion/src/bin/*/main.rs
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --no-default-features -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --no-deps --no-default-features --features arrow

format: $(PYTHON)/ruff
	$(PYTHON)/ruff format -q .
	mvn -B -q -f spark/pom.xml spotless:apply
	cargo fmt --all
	cargo fmt --manifest-path examples/datafusion/Cargo.toml

# Built alone, the released programs see the library without the features that only our tests turn on.
test-released:
	cargo test --locked -p tungsten-released --test run

test-rust:
	cargo test --locked --workspace --exclude tungsten-released

# Random jobs on random tables, against DuckDB. `make soak` runs more seeds.
test-duckdb: $(PYTHON)/ruff
	cargo test --locked --workspace --exclude tungsten-released --no-run
	$(PYTHON)/python tests/command/against_duckdb.py target/debug/tungsten $(TABLE_SEEDS)

test-loom:
	cargo test --locked --no-default-features --features unstable-loom --test loom

# The example under DataFusion, which takes too long to build for `make test`.
test-datafusion:
	$(DATAFUSION) --bin example

# The pages of `advise --html` in a browser. Needs chromium.
test-page:
	cargo build --locked --bin tungsten
	python3 tests/command/advise/in_chromium.py target/debug/tungsten target/page

test-spark: jar
	spark/tests/run quick

# It takes hours, and a run that is stopped goes on where it was. VERSIONS picks some, such as "4.1.4 jdk8".
# Needs qemu-user, and micromamba for the JDKs.
test-spark-all: jar
	spark/tests/run all $(VERSIONS)

# Spark's own SQL suites with the plug-in on, in pieces likewise.
test-spark-suites: jar
	spark/tests/run suites

# Random settings and jobs, on stock Spark and with Tungsten. A seed takes a few seconds.
SPARK ?= 4.3.0
test-differential: SEEDS = 0..200
test-differential: jar
	SEEDS=$(SEEDS) spark/tests/run $(SPARK) DifferentialTest

# Random whole queries, likewise. A seed has 25 and takes about half a minute.
test-queries: SEEDS = 0..84
test-queries: jar
	SEEDS=$(SEEDS) spark/tests/run $(SPARK) QueryTest

# All of TPC-DS and TPC-H, likewise. A run that is stopped goes on where it was.
test-tpc: jar
	python3 benches/spark/same_rows.py $(OPTIONS)

# A standalone cluster in network namespaces, with a link that is cut in mid-fetch. Needs user namespaces and iproute2.
test-network: jar
	python3 benches/spark/cut_link.py

# A heap of 600 MiB under G1 and the parallel collector, on the JDK that is first on the path.
test-small-heap: jar
	spark/tests/run $(SPARK) SmallHeapTest

# 5,000 small queries in one session.
test-long-lived: jar
	spark/tests/run $(SPARK) LongLivedDriverTest

jar:
	cargo build --locked --release -p tungsten-spark
	mkdir -p $(NATIVE)
	strip --strip-debug -o $(NATIVE)/libtungsten_spark.so "$${CARGO_TARGET_DIR:-target}/release/libtungsten_spark.so"
	mvn -B -q -f spark/pom.xml package

$(PACKAGING)/cargo-zigbuild:
	python3 -m venv target/packaging
	$(PACKAGING)/pip install -q cargo-zigbuild ziglang wheel

dist: $(PACKAGING)/cargo-zigbuild
	PATH="$(PACKAGING):$$PATH" $(PACKAGING)/python packaging/build.py

# Installs the wheel beside each PySpark, outside the checkout. Needs qemu-user and libc6-arm64-cross.
test-dist: dist
	python3 -m unittest discover -v -s tests/dist

# Starts a YARN of two node managers, submits the shipped jar and stops it. Needs user namespaces and iproute2.
test-yarn: dist jar
	for version in 4.3.0 3.5.10; do \
		TUNGSTEN_JAR=$$(echo $(CURDIR)/target/dist/*.jar) spark/tests/run $$version YarnTest || exit; \
	done

spark-demo: jar
	java @spark/tools/jvm-options -Dlog4j2.configurationFile=spark/tools/log4j2.properties \
		-cp "spark/target/tungsten-spark.jar:$$(spark/tools/spark-home 4.3.0)/jars/*" spark/tools/Demo.java

# Needs 10 GiB of disk.
test-huge:
	cargo test --locked --release --test engine -- --ignored

SEEDS ?= 0..100000
soak:
	SEEDS=$(SEEDS) cargo test --locked --profile soak --no-default-features --test simulation -- --ignored --nocapture
	cargo test --locked --test command -- --ignored
	$(MAKE) test-duckdb TABLE_SEEDS=0..20

# The variable lets a stable compiler use AddressSanitizer. The command's tests bound its memory, which that inflates.
test-asan:
	RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Zsanitizer=address ASAN_OPTIONS=allocator_may_return_null=1 cargo test --locked \
		--target $(shell uname -m)-unknown-linux-gnu --lib --bins --test engine --test keyed --test simulation --test sql_aggregate

# Needs `cargo install --locked cargo-mutants`. All mutants take days, so SHARD picks every nth, and MODULES some folders of src.
SHARD ?= 0/10
MODULES ?= join spill sql store
mutants:
	RUSTC_BOOTSTRAP=1 cargo mutants $(MODULES:%=--file 'src/%/**') --shard $(SHARD) --sharding round-robin --jobs 2 --output target

# Needs `cargo install --locked cargo-deny`.
deny:
	cargo deny --locked check licenses sources

# Needs qemu-user and libc6-arm64-cross.
test-arm: $(PACKAGING)/cargo-zigbuild
	rustup target add aarch64-unknown-linux-gnu
	PATH="$(PACKAGING):$$PATH" CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER='qemu-aarch64 -L /usr/aarch64-linux-gnu' \
		cargo-zigbuild test --locked --no-default-features --lib -p tungsten-shuffle -p tungsten-spark \
		--target aarch64-unknown-linux-gnu.2.17

bench:
	cargo bench --locked --no-default-features --bench ratios -- $(TABLES)
	$(if $(TABLES),,cargo bench --locked --no-default-features --bench engine)

# The codecs alone, on many kinds of data. TABLES chooses inputs and codecs by name.
bench-codecs:
	cargo bench --locked --no-default-features --bench codecs -- $(TABLES)

# The feature `arrow` beside Arrow IPC and DataFusion. TABLES is `shuffle` or `sort`, and OPTIONS are in docs/arrow.md.
bench-arrow:
	$(DATAFUSION) --bin bench -- $(TABLES) $(OPTIONS)

# TABLES chooses among the tables, and OPTIONS narrows them: see `python3 benches/spark/run.py --help`.
bench-spark: jar
	@python3 benches/spark/run.py $(TABLES) $(OPTIONS)

# Draws the speed-ups of docs/performance.md.
chart:
	python3 benches/spark/chart.py docs/performance.md >docs/speed.svg

# Pairs of event logs for the prices of `advise`. A second run goes on where the first one stopped.
record-advice: jar
	@python3 benches/spark/advice_logs.py $(EVENT_LOGS) $(TABLES) $(OPTIONS)

# Fits the prices to some of those pairs, and measures their error on the others.
fit-advice:
	@python3 benches/spark/advice.py $(EVENT_LOGS)

profile:
	cargo bench --locked --no-default-features --bench ratios \
		--config "target.'cfg(all())'.runner = 'perf record -e cpu-clock -o target/perf.data'" -- $(or $(TABLES),lz4)
	perf report -i target/perf.data --stdio --no-children --percent-limit 1

# Needs `cargo install --locked cargo-fuzz`. Most targets run so slowly that their inputs would never grow long, and one prints reports.
fuzz:
	for target in $(FUZZ_TARGETS); do \
		case $$target in packed* | reader | table) options= ;; *) options="-len_control=0 -close_fd_mask=3" ;; esac; \
		RUSTC_BOOTSTRAP=1 cargo fuzz run $$target -- -max_total_time=$(FUZZ_SECONDS) $$options || exit; \
	done
