# make [test | demo | bench | lint | format | install | clean]
# SANITIZE=address,undefined or SANITIZE=thread builds in a folder of its own.
# DUCKDB_PREFIX=/usr/local uses an installed DuckDB instead of fetching the pinned one.

VERSION := 0.1.0
comma := ,
OUT := build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
DUCKDB := $(or $(DUCKDB_PREFIX),$(CURDIR)/build/duckdb)
LIBRARIES := fuse3 sqlite3 jansson libxxhash xlsxwriter
MAKEFLAGS += $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc)) --no-print-directory

CFLAGS ?= $(if $(SANITIZE),-O1,-O2) -g
PREPROCESS = -std=c11 -D_GNU_SOURCE -DFUSE_USE_VERSION=312 -D_FILE_OFFSET_BITS=64 -DVERSION='"$(VERSION)"' -I. -isystem $(DUCKDB)/include \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES))) $(CPPFLAGS)
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wno-unused-parameter $(if $(WERROR),-Werror)
INSTRUMENT := -pthread $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
LINK = $(CC) $(INSTRUMENT) $(LDFLAGS) -o $@ $^ $(shell pkg-config --libs $(LIBRARIES)) -lroaring -lm \
	-L$(DUCKDB)/lib -lduckdb -Wl,-rpath,$(DUCKDB)/lib

objects = $(patsubst %.c,$(OUT)/%.o,$(wildcard $(1)))
ENGINE := $(call objects,base/*.c meta/*.c engine/*.c engine/*/*.c)
COMMAND := $(call objects,fs/*.c fs/*/*.c)

.PHONY: all objects clean
all: $(OUT)/cuboidfs
objects: $(ENGINE)

$(OUT)/cuboidfs: $(COMMAND) $(ENGINE)
	$(LINK)

$(OUT)/%.o: %.c Makefile | $(DUCKDB)/include/duckdb.h
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(CC) $(PREPROCESS) $(WARNINGS) $(INSTRUMENT) $(CFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf build

-include $(wildcard $(OUT)/*/*.d $(OUT)/*/*/*.d)
