# make [test | test-upgrade | test-clients | test-web | test-lakes | test-trino | test-cluster | test-nodes |
#       test-package | fuzz | demo | demo-weblog | bench | bench-trino | bench-tune | bench-web | lint | format |
#       install | deb | clean]
# SANITIZE=address,undefined or SANITIZE=thread builds in a folder of its own.
# DUCKDB_PREFIX=/usr/local uses an installed DuckDB instead of fetching the pinned one.

VERSION := 0.2.0
comma := ,
OUT := build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
DUCKDB := $(or $(DUCKDB_PREFIX),$(CURDIR)/build/duckdb)
LIBRARIES := fuse3 sqlite3 jansson libxxhash xlsxwriter zlib hiredis gnutls libidn libmicrohttpd expat libzip libzstd libcurl avro-c libpq rdkafka
MAKEFLAGS += $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc)) --no-print-directory

CFLAGS ?= $(if $(SANITIZE),-Og -g1,-O2 -g)
PREPROCESS = -std=c11 -D_GNU_SOURCE -DFUSE_USE_VERSION=312 -D_FILE_OFFSET_BITS=64 -DVERSION='"$(VERSION)"' -iquote . -isystem $(DUCKDB)/include \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES))) $(CPPFLAGS)
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wno-unused-parameter $(if $(WERROR),-Werror)
INSTRUMENT := -pthread $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
LINK = $(CC) $(INSTRUMENT) $(LDFLAGS) -o $@ $^ $(shell pkg-config --libs $(LIBRARIES)) -lroaring -lm \
	-L$(DUCKDB)/lib -lduckdb -Wl,-rpath,$(LIBRARY_PATH_AT_RUN_TIME)
LIBRARY_PATH_AT_RUN_TIME = $(DUCKDB)/lib
PREFIX := /usr/local

objects = $(patsubst %.c,$(OUT)/%.o,$(wildcard $(1)))
ENGINE := $(call objects,base/*.c meta/*.c engine/*.c engine/*/*.c engine/*/*/*.c $(if $(filter thread,$(SANITIZE)),tests/tsan/*.c))
COMMAND := $(call objects,cli/*.c fs/*/*.c server/*.c server/*/*.c)
TESTS := $(call objects,tests/*.c tests/support/*.c)
BENCH := $(call objects,bench/*.c tests/support/broker.c)
SCALE := 10
STREAM_SECONDS := 600
C_FILES = $(shell find base meta engine fs server cli tests bench -name '*.[ch]')
SCRIPTS = $(shell grep -rlE '^.!/bin/(ba)?sh' .ci scripts examples/*/demo bench tests packaging engine)
TEST_PATHS = -DSOURCE_FOLDER='"$(CURDIR)"' -DPROGRAM='"$(CURDIR)/$(OUT)/cuboidfs"'

.PHONY: all test test-upgrade test-clients test-web test-lakes test-trino test-cluster test-nodes test-package fuzzer fuzz demo demo-weblog bench bench-trino bench-tune bench-web lint lint-web format install deb clean
all: $(OUT)/cuboidfs

build/packages: scripts/need
	@scripts/need build
	@mkdir -p build && touch $@

$(CURDIR)/build/duckdb/include/duckdb.h: | build/packages
	@scripts/fetch duckdb build/duckdb

build/test-packages: | build/packages $(DUCKDB)/include/duckdb.h
	@scripts/need test git unzip redis-server redis-tools
	@touch $@

$(OUT)/%.o: %.c | build/packages $(DUCKDB)/include/duckdb.h
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(CC) $(PREPROCESS) $(WARNINGS) $(INSTRUMENT) $(CFLAGS) -MMD -MP -c -o $@ $<

$(OUT)/engine/exec/spark/spark.o: engine/exec/spark/driver.py engine/exec/spark/launch.sh
$(OUT)/engine/postgres/definitions.o: $(wildcard engine/postgres/*.sql)
$(OUT)/server/http/assets.o: build/web/assets
$(OUT)/server/http/routes.o: server/http/openapi.json
$(OUT)/engine/status/report.o: engine/status/report.html engine/status/report.css

web/node_modules/.package-lock.json: web/package-lock.json | build/packages
	@cd web && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null

build/web/assets: web/node_modules/.package-lock.json web/build.ts $(shell find web/src -type f)
	@echo "bundle web"
	@cd web && node_modules/.bin/esbuild build.ts --format=esm | node --input-type=module

# These have loops that gain from being vectorised.
$(call objects,engine/build/packed*.c engine/exec/native/*.c engine/exec/stages/*.c): CFLAGS += $(if $(SANITIZE),,-O3)

$(OUT)/cuboidfs: $(COMMAND) $(ENGINE)
	@echo "link $@"
	@$(LINK)

$(TESTS): CPPFLAGS += $(TEST_PATHS)
$(TESTS): | build/test-packages
$(OUT)/run-tests: $(TESTS) $(ENGINE)
	@echo "link $@"
	@$(LINK) -rdynamic $$(pkg-config --libs check)

# DuckDB's allocator takes more locks around a fork than the deadlock detector can hold, and the list of
# addresses in its suppressed reports would grow until the tests crawl. An access that has left the history has no
# stack, so no suppression can match it.
export TSAN_OPTIONS := halt_on_error=1 die_after_fork=0 detect_deadlocks=0 suppress_equal_addresses=0 history_size=7 \
	suppressions=$(CURDIR)/tests/tsan/suppressions
test: $(OUT)/run-tests $(OUT)/cuboidfs
	$(OUT)/run-tests

# The commit that wrote stores of format 1.
RELEASE := a92840d1bdc61968c9914edfcace8f19cf7445ef
build/released/build/cuboidfs: | build/test-packages
	@mkdir -p build/released && git archive $(RELEASE) | tar x -C build/released
	@$(MAKE) -s -C build/released DUCKDB_PREFIX=$(DUCKDB) SANITIZE= CFLAGS=-O0 >/dev/null

test-upgrade: $(OUT)/run-tests $(OUT)/cuboidfs build/released/build/cuboidfs
	RELEASED=$(CURDIR)/build/released/build/cuboidfs ONLY=upgrade $(OUT)/run-tests

test-cluster: $(OUT)/cuboidfs
	@scripts/need redis-server redis-tools procps
	@scripts/conda-env build/spark pyspark=3.5 openjdk=17 python=3.11
	scripts/with-minio tests/cluster/run $< build/spark

build/client-packages: | build/test-packages
	@scripts/need postgresql postgresql-client openssl default-jdk-headless libpostgresql-jdbc-java odbc-postgresql \
		$(addprefix python3-,pytest psycopg psycopg2 asyncpg sqlalchemy pandas pyodbc prometheus-client)
	@scripts/conda-env build/drivers 'sqlalchemy>=2' psycopg psycopg2 asyncpg greenlet
	@scripts/conda-env build/superset superset=4.1.2 'flask-limiter<3.13' 'marshmallow<4' 'setuptools<81' psycopg2
	@touch $@

# Debian's own Python has Debian's drivers. ONLY is an expression for pytest's -k.
test-clients: $(OUT)/cuboidfs build/client-packages
	PROGRAM=$(CURDIR)/$< ENVIRONMENTS=$(CURDIR)/build PYTHONDONTWRITEBYTECODE=1 scripts/with-postgres \
		/usr/bin/python3 -m pytest -q -p no:cacheprovider --disable-warnings -k '$(ONLY)' tests/clients

build/web-packages: | build/test-packages
	@scripts/need chromium fonts-dejavu-core
	@touch $@

# ONLY is a pattern for the tests' titles.
test-web: $(OUT)/cuboidfs build/web-packages
	cd web && PROGRAM=$(CURDIR)/$< node_modules/.bin/playwright test --project tests --grep '$(ONLY)'

build/lake-packages: | build/test-packages
	@scripts/need postgresql postgresql-client curl
	@scripts/conda-env build/minio minio-server
	@scripts/conda-env build/lakes deltalake pyarrow pytest psycopg
	@scripts/conda-env build/iceberg pyiceberg python=3.13 sqlalchemy pyarrow pytest
	@touch $@

# Takes what to run them beside, their environment and their names. Status 5 says that ONLY has left none of them.
lake_tests = PROGRAM=$(CURDIR)/$< PYTHONPATH=tests/clients PYTHONDONTWRITEBYTECODE=1 scripts/with-minio \
	$(1) build/$(2)/bin/python -m pytest -q -p no:cacheprovider --disable-warnings -k '$(ONLY)' $(3:%=tests/lakes/test_%.py) || [ $$? = 5 ]
test-lakes: $(OUT)/cuboidfs build/lake-packages
	$(call lake_tests,scripts/with-postgres,lakes,s3 delta postgres)
	$(call lake_tests,,iceberg,iceberg)

test-trino: $(OUT)/cuboidfs build/lake-packages
	$(call lake_tests,scripts/with-trino,lakes,trino)

build/node-packages: | build/test-packages
	@scripts/need python3-pytest curl openssl
	@scripts/conda-env build/kubernetes kubernetes-server kubernetes-helm etcd
	@touch $@

test-nodes: $(OUT)/cuboidfs build/node-packages
	PROGRAM=$(CURDIR)/$< ENVIRONMENTS=$(CURDIR)/build PYTHONPATH=tests/clients PYTHONDONTWRITEBYTECODE=1 scripts/with-minio \
		/usr/bin/python3 -m pytest -qs -p no:cacheprovider --disable-warnings -k '$(ONLY)' tests/nodes

test-package: deb
	@scripts/need procps
	tests/packages build/cuboidfs_$(VERSION)_*.deb

$(OUT)/fuzz: $(call objects,tests/fuzz/*.c $(patsubst %,server/postgres/%.c,messages decode encode times settings)) $(ENGINE)
	@echo "link $@"
	@$(LINK) -fsanitize=fuzzer

FUZZER := build/fuzzer-no-link-address-undefined/fuzz
fuzzer:
	@scripts/need clang libclang-rt-dev
	@$(MAKE) CC=clang SANITIZE=fuzzer-no-link,address,undefined WERROR= WARNINGS= $(FUZZER)

fuzz: fuzzer
	tests/fuzz/run $(FUZZER) $(or $(RUNS),200000)

$(OUT)/installable: LIBRARY_PATH_AT_RUN_TIME = '$$ORIGIN/../lib/cuboidfs'
$(OUT)/installable: $(COMMAND) $(ENGINE)
	@echo "link $@"
	@$(LINK)

install: $(OUT)/installable
	packaging/install $< $(DUCKDB) '$(PREFIX)' '$(DESTDIR)'

deb: $(OUT)/installable
	packaging/deb $< $(DUCKDB) $(VERSION)

demo: $(OUT)/cuboidfs
	@examples/flights/demo

demo-weblog: $(OUT)/cuboidfs
	@examples/weblog/demo

$(BENCH): CPPFLAGS += $(TEST_PATHS)
$(BENCH): | build/test-packages
$(OUT)/run-bench: $(BENCH) $(ENGINE)
	@echo "link $@"
	@$(LINK)

bench: $(OUT)/run-bench $(OUT)/cuboidfs
	$(OUT)/run-bench ssb $(SCALE)
	$(OUT)/run-bench scaling $(SCALE)
	$(OUT)/run-bench limits $(SCALE)
	scripts/with-postgres $(OUT)/run-bench server $(SCALE)
	scripts/with-minio $(OUT)/run-bench lakes $(SCALE)
	$(OUT)/run-bench log $(STREAM_SECONDS)
	$(OUT)/run-bench topic $(STREAM_SECONDS)

bench-trino: $(OUT)/run-bench $(OUT)/cuboidfs
	scripts/with-trino $(OUT)/run-bench trino $(SCALE)

build/bench-data/tpcds-1: | $(OUT)/run-bench
	scripts/with-trino $(OUT)/run-bench tpcds 1

bench-tune: $(OUT)/run-bench $(OUT)/cuboidfs build/bench-data/tpcds-1
	$(OUT)/run-bench tune 1

bench-web: $(OUT)/cuboidfs build/web-packages
	cd web && PROGRAM=$(CURDIR)/$< node_modules/.bin/playwright test --project bench

build/lint-packages: | build/test-packages
	@scripts/need default-jdk-headless clang-format clang-tidy shellcheck flake8 mypy
	@touch $@

lint-web: web/node_modules/.package-lock.json
	@cd web && PATH=node_modules/.bin:$$PATH && prettier --log-level warn --check . && tsc && eslint .

lint: lint-web | build/lint-packages
	@scripts/check-layers
	@clang-format --dry-run --Werror $(C_FILES)
	@shellcheck $(SCRIPTS) packaging/completion.bash
	@flake8 --max-line-length 120 engine/exec/spark/driver.py
	@flake8 --max-line-length 140 tests/clients tests/lakes tests/nodes
	@javac -Xlint:all -Werror -d build/java tests/clients/Browse.java
	@mypy --strict --cache-dir build/mypy engine/exec/spark/driver.py
	@$(MAKE) -s $(patsubst %.c,build/tidy/%.ok,$(filter %.c,$(C_FILES)))

ANALYZER = $(if $(NODES),-Xclang -analyzer-config -Xclang max-nodes=$(NODES))
build/tidy/%.ok: %.c .clang-tidy
	@echo "tidy $<"
	@clang-tidy --quiet $< -- $(PREPROCESS) $(TEST_PATHS) $(ANALYZER) 2>/dev/null
	@mkdir -p $(@D) && touch $@

format: web/node_modules/.package-lock.json
	@scripts/need clang-format
	@cd web && node_modules/.bin/prettier --log-level warn --write .
	@clang-format -i $(C_FILES)

clean:
	rm -rf build web/node_modules

-include $(patsubst %.c,$(OUT)/%.d,$(filter %.c,$(C_FILES)))
