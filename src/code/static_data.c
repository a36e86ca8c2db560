#include "code/static_data.h"

#include "binary/pointers.h"
#include "binary/symbols.h"
#include "rts/info_table.h"

typedef struct {
    MappedFile *file;
    Binary *binary;
    uint64_t bias;
    Pointers *pointers; // NULL until they are needed
} LoadedFile;

struct StaticData {
    GArray *files;
    GHashTable *imports; // addresses, by the name's address in its file
};

static void loaded_file_clear(void *pointer) {
    LoadedFile *loaded = pointer;
    pointers_destroy(loaded->pointers);
    binary_destroy(loaded->binary);
    mapped_file_unref(loaded->file);
}

StaticData *static_data_create(const CodeMap *map) {
    StaticData *data = g_new(StaticData, 1);
    *data = (StaticData){g_array_sized_new(false, false, sizeof(LoadedFile), 1),
                         g_hash_table_new(NULL, NULL)};
    g_array_set_clear_func(data->files, loaded_file_clear);
    FOR_EACH_ELEMENT (const Mapping, mapping, map->mappings) {
        g_autoptr(Binary) binary = mapped_file_binary(mapping->file);
        uint64_t bias;
        if (!binary || !mapping_bias(mapping, binary, &bias))
            continue;
        LoadedFile loaded = {mapped_file_ref(mapping->file), g_steal_pointer(&binary), bias};
        g_array_append_val(data->files, loaded);
    }
    return data;
}

void static_data_destroy(StaticData *data) {
    if (!data)
        return;
    g_array_unref(data->files);
    g_hash_table_unref(data->imports);
    g_free(data);
}

static LoadedFile *file_at(const StaticData *data, uint64_t address) {
    FOR_EACH_ELEMENT (LoadedFile, loaded, data->files) {
        if (binary_segment_at(loaded->binary, address - loaded->bias))
            return loaded;
    }
    return NULL;
}

static bool read_files(void *data, uint64_t address, void *out, size_t size) {
    const LoadedFile *loaded = file_at(data, address);
    const uint8_t *bytes = loaded ? binary_at(loaded->binary, address - loaded->bias, size) : NULL;
    if (bytes)
        memcpy(out, bytes, size);
    return bytes;
}

Memory static_data_memory(StaticData *data) {
    return (Memory){read_files, data};
}

static uint64_t find_import(StaticData *data, const char *name) {
    void *known;
    if (g_hash_table_lookup_extended(data->imports, name, NULL, &known))
        return GPOINTER_TO_SIZE(known);
    uint64_t address = 0;
    FOR_EACH_ELEMENT (LoadedFile, loaded, data->files) {
        uint64_t linked = address ? 0 : symbols_find(loaded->binary, name);
        address = linked ? linked + loaded->bias : address;
    }
    g_hash_table_insert(data->imports, (char *)name, as_key(address));
    return address;
}

uint64_t static_data_pointer(StaticData *data, uint64_t address) {
    LoadedFile *loaded = file_at(data, address);
    if (!loaded)
        return 0;
    if (!loaded->pointers)
        loaded->pointers = pointers_create(loaded->binary);
    const char *import = pointers_import(loaded->pointers, address - loaded->bias);
    if (import)
        return find_import(data, import);
    uint64_t linked = pointers_read(loaded->pointers, address - loaded->bias);
    return linked ? linked + loaded->bias : 0;
}

bool static_data_is_code(StaticData *data, uint64_t address) {
    const LoadedFile *loaded = file_at(data, address);
    return loaded && binary_is_code(loaded->binary, address - loaded->bias);
}

bool static_data_is_entry(StaticData *data, uint64_t address) {
    const LoadedFile *loaded = file_at(data, address);
    return loaded && binary_is_code(loaded->binary, address - loaded->bias) &&
           info_is_entry(loaded->binary, address - loaded->bias);
}

bool static_data_instruction(StaticData *data, uint64_t address, Instruction *out) {
    const LoadedFile *loaded = file_at(data, address);
    if (!loaded || !instruction_at(loaded->binary, address - loaded->bias, out))
        return false;
    out->address += loaded->bias;
    out->target += out->target ? loaded->bias : 0;
    for (size_t i = 0; i < out->operand_count; i++)
        out->operands[i].address += loaded->bias;
    return true;
}

const char *static_data_string(StaticData *data, uint64_t address) {
    const LoadedFile *loaded = file_at(data, address);
    return loaded ? binary_string_at(loaded->binary, address - loaded->bias) : NULL;
}
