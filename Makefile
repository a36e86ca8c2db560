VERSION := 0.2.0
PREFIX ?= /usr/local
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell PATH="$$PATH:/usr/sbin" command -v bpftool) bpftool)
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2

# For a cross build, also set CC, AR, STRIP and PKG_CONFIG; scripts/lib/aarch64.sh does.
SYSROOT ?=
STRIP ?= strip
CPU := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
KERNEL_ARCH := $(if $(filter aarch64,$(CPU)),arm64,x86)

GENERATED := $(BUILD)/generated
PACKAGES := glib-2.0 libbpf libdw libelf libzstd zlib libxxhash capstone jansson ncursesw \
	libprotobuf-c $(if $(STATIC),,libdebuginfod libcurl)
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wwrite-strings -Wno-unused-parameter -Wno-missing-field-initializers \
	$(if $(WERROR),-Werror)
SOURCE_FLAGS := -std=gnu17 -D_GNU_SOURCE -DVERSION=\"$(VERSION)\" -Iinclude -Ibpf \
	$(if $(STATIC),-DWITHOUT_NETWORK) -isystem $(GENERATED) \
	$(patsubst -I%,-isystem %,$(filter -I%,$(shell $(PKG_CONFIG) --cflags $(PACKAGES))))
BPF_FLAGS := -target bpf -mcpu=v3 -D__TARGET_ARCH_$(KERNEL_ARCH) -O2 -g -Iinclude -Ibpf \
	$(if $(SYSROOT),--sysroot=$(SYSROOT)) -idirafter $(SYSROOT)/usr/include/$(CPU)-linux-gnu
LIBRARIES := $(shell $(PKG_CONFIG) $(if $(STATIC),--static) --libs $(PACKAGES)) -liberty -lm \
	-pthread $(if $(STATIC),-static)

SCHEMA_SOURCE := src/export/schemas
PAGE_SOURCE := src/export/page
SCHEMAS := $(patsubst $(SCHEMA_SOURCE)/%.proto,$(GENERATED)/%.pb-c.c,$(wildcard $(SCHEMA_SOURCE)/*.proto))
GENERATED_FILES := $(GENERATED)/sampler.skel.h $(SCHEMAS) $(GENERATED)/page.html
COMMAND_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/cli/*.c))
CORE_OBJECTS := $(filter-out $(COMMAND_OBJECTS),$(patsubst %.c,$(BUILD)/%.o,$(wildcard src/*/*.c src/*/*/*.c))) \
	$(SCHEMAS:.c=.o)
CORE := $(BUILD)/core.a
# Nothing refers to an event's module, which registers itself, so the linker must be given it.
EVENT_OBJECTS := $(filter $(BUILD)/src/events/%,$(CORE_OBJECTS))

all: $(BUILD)/ghc-spy

$(BUILD)/ghc-spy: $(COMMAND_OBJECTS) $(EVENT_OBJECTS) $(CORE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(CORE): $(CORE_OBJECTS)
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/%.o: %.c Makefile | $(GENERATED_FILES)
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -Wa,-I$(GENERATED) \
		-MD -MP -c -o $@ $<

$(BUILD)/src/export/page/writer.o: $(GENERATED)/page.html

$(GENERATED)/sampler.skel.h: bpf/sampler.bpf.c $(wildcard bpf/*.h include/arch/*.h include/arch/*/*.h) \
		$(wildcard include/rts/*layout.h)
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -Wall $(if $(WERROR),-Werror) -c -o $(@D)/sampler.full.o $<
	$(BPFTOOL) gen object $(@D)/sampler.bpf.o $(@D)/sampler.full.o
	$(BPFTOOL) gen skeleton $(@D)/sampler.bpf.o name sampler_bpf > $@

$(GENERATED)/%.pb-c.c: $(SCHEMA_SOURCE)/%.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=$(SCHEMA_SOURCE) --c_out=$(@D) $<

$(GENERATED)/%.pb-c.o: $(GENERATED)/%.pb-c.c
	$(CC) $(CFLAGS) -c -o $@ $<

# Each line of the page that reads "/* include NAME */" becomes that file.
$(GENERATED)/page.html: $(filter-out %.c,$(wildcard $(PAGE_SOURCE)/*))
	@mkdir -p $(@D)
	awk '$$2 == "include" { while ((getline line < ("$(PAGE_SOURCE)/" $$3)) > 0) print line; next } 1' \
		$(PAGE_SOURCE)/page.html > $@

static:
	$(MAKE) STATIC=1 BUILD=$(BUILD)/static
	$(STRIP) -o $(BUILD)/ghc-spy-static $(BUILD)/static/ghc-spy

SHARE := $(DESTDIR)$(PREFIX)/share
install: $(BUILD)/ghc-spy
	install -D $< $(DESTDIR)$(PREFIX)/bin/ghc-spy
	install -d $(SHARE)/man/man1 $(SHARE)/bash-completion/completions $(SHARE)/zsh/site-functions \
		$(SHARE)/doc/ghc-spy $(DESTDIR)$(PREFIX)/lib/systemd/system
	$< help --as man > $(SHARE)/man/man1/ghc-spy.1
	$< help --as bash > $(SHARE)/bash-completion/completions/ghc-spy
	$< help --as zsh > $(SHARE)/zsh/site-functions/_ghc-spy
	install -m 644 README.md CHANGELOG.md LICENSE docs/*.md scripts/packaging/daemonset.yaml \
		$(SHARE)/doc/ghc-spy
	sed 's|@PREFIX@|$(PREFIX)|' scripts/packaging/ghc-spy.service \
		> $(DESTDIR)$(PREFIX)/lib/systemd/system/ghc-spy.service

clean:
	rm -rf $(BUILD)

-include tests/tests.mk
-include $(wildcard $(BUILD)/*/*/*.d $(BUILD)/src/*/*/*.d)

.PHONY: all static install clean
.SECONDARY:
.DELETE_ON_ERROR:
