# Test programs. scripts/test runs them.
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))
FIXTURES := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fixtures/*.c))
TOOLS := $(patsubst tests/tools/%.c,$(BUILD)/tests/%,$(wildcard tests/tools/*.c))
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/tests/fuzz-%,$(wildcard tests/fuzz/*.c))

# Units and replays. They need only the build's packages and CUnit.
check: $(BUILD)/tests/units
	$<

test-programs: $(BUILD)/tests/units $(TOOLS)
fuzzers: $(FUZZERS)

sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CC=$(CLANG) CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link' \
		$(BUILD)/sanitized/ghc-spy $(BUILD)/sanitized/tests/units fuzzers

$(BUILD)/tests/units: $(UNIT_OBJECTS) $(FIXTURES) $(EVENT_OBJECTS) $(CORE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) -lcunit

$(TOOLS): $(BUILD)/tests/%: $(BUILD)/tests/tools/%.o $(FIXTURES) $(CORE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(FUZZERS): $(BUILD)/tests/fuzz-%: $(BUILD)/tests/fuzz/%.o $(FIXTURES) $(CORE)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBRARIES)

generated: $(GENERATED_FILES)
source-flags:
	@echo $(SOURCE_FLAGS)
libraries:
	@echo $(LIBRARIES)
bpf-flags:
	@echo '$(BPF_FLAGS)'

.PHONY: check libraries test-programs fuzzers sanitized generated source-flags bpf-flags
