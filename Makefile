VERSION := 0.1.0
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell PATH="$$PATH:/usr/sbin" command -v bpftool) bpftool)
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

PACKAGES := glib-2.0 libbpf libdw libelf libzstd zlib libxxhash capstone jansson ncursesw \
	libprotobuf-c libdebuginfod libcurl
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wwrite-strings -Wno-unused-parameter -Wno-missing-field-initializers \
	$(if $(WERROR),-Werror)
SYSTEM_INCLUDES := $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(PKG_CONFIG) --cflags $(PACKAGES))))
SOURCE_FLAGS := -std=gnu17 -D_GNU_SOURCE -DVERSION=\"$(VERSION)\" -Iinclude -Ibpf \
	-isystem $(BUILD)/generated $(SYSTEM_INCLUDES)
BPF_FLAGS := -target bpf -mcpu=v3 -D__TARGET_ARCH_x86 -O2 -g -Iinclude -Ibpf \
	-idirafter /usr/include/x86_64-linux-gnu
LIBRARIES := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -liberty -lm -pthread

SOURCES := $(wildcard src/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
GENERATED := $(BUILD)/generated/sampler.skel.h

all: $(BUILD)/ghc-spy
objects: $(OBJECTS)

$(BUILD)/ghc-spy: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/generated/sampler.skel.h: bpf/sampler.bpf.c $(wildcard bpf/*.h) include/rts/layout.h
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -Wall $(if $(WERROR),-Werror) -c -o $(@D)/sampler.full.o $<
	$(BPFTOOL) gen object $(@D)/sampler.bpf.o $(@D)/sampler.full.o
	$(BPFTOOL) gen skeleton $(@D)/sampler.bpf.o name sampler_bpf > $@

.DELETE_ON_ERROR:

-include $(OBJECTS:.o=.d)
