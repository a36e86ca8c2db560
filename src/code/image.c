#include "code/image.h"

static void site_destroy(void *pointer) {
    Site *site = pointer;

    g_free(site->rule);
    g_free(site);
}

Image *image_create(MappedFile *file, Binary *binary) {
    Image *image = g_new0(Image, 1);
    image->file = mapped_file_ref(file);
    for (size_t i = 0; i < G_N_ELEMENTS(image->sites); i++)
        image->sites[i] = g_hash_table_new_full(NULL, NULL, NULL, site_destroy);
    image->apply_code = g_hash_table_new(NULL, NULL);
    if (binary) {
        image->index = code_index_create(binary);
        image->exception_frames = dwarf_getcfi_elf(binary_elf(binary));
    }
    return image;
}

void image_destroy(Image *image) {
    if (!image)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(image->sites); i++)
        g_hash_table_unref(image->sites[i]);

    g_hash_table_unref(image->apply_code);
    pointers_destroy(image->pointers);
    g_free(image->stg_run_rule);
    dwarf_cfi_end(image->exception_frames);
    code_index_destroy(image->index);
    mapped_file_unref(image->file);
    g_free(image);
}

static void describe(Site *site, const CodeIndex *index) {
    bool is_stg = site->kind != SITE_NATIVE;
    site->procedure = code_index_procedure(index, site->address, is_stg);
    site->in_runtime = code_index_in_runtime(index, site->address, is_stg);
    if (is_stg) {
        Memory memory = binary_memory(index->binary);
        site->shape = info_frame_shape(&memory, site->address);
        site->closure = info_entry_shape(index->binary, site->address);
        site->ends_thread = info_frame_shape(&memory, site->procedure).type == TYPE_STOP_FRAME;
        site->may_name_thunk =
            site->in_runtime && info_frame_holds_one_word(&memory, site->address);
        return;
    }
    site->is_described = functions_covering(index->functions, site->address);
    if (index->runtime) {
        site->is_collector = functions_covering(index->runtime->collectors, site->address);
        site->is_concurrent_collector =
            functions_covering(index->runtime->concurrent_collectors, site->address);
        site->is_scheduler = extent_holds(index->runtime->scheduler, site->address);
        site->is_interpreter = extent_holds(index->runtime->interpreter, site->address);
    }
}

Site *image_site(Image *image, uint64_t address, SiteKind kind) {
    Site *site = g_hash_table_lookup(image->sites[kind], as_key(address));
    if (site)
        return site;
    site = g_new(Site, 1);
    *site = (Site){image, .number = (uint32_t)image_site_count(image), .address = address,
                   .procedure = address, .kind = kind};
    if (image->index)
        describe(site, image->index);
    g_hash_table_insert(image->sites[kind], as_key(address), site);
    return site;
}

size_t image_site_count(const Image *image) {
    size_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(image->sites); i++)
        count += g_hash_table_size(image->sites[i]);
    return count;
}

// Opening DWARF may mean decompressing all of it.
Dwarf_CFI *image_debug_frames(Image *image) {
    Binary *binary = image->index->binary;
    const Binary *source = binary_debug_file(binary) ? binary_debug_file(binary) : binary;
    if (source != image->without_debug_frames && !binary_section(source, ".debug_frame").handle)
        image->without_debug_frames = source;
    Dwarf *dwarf = source != image->without_debug_frames ? binary_dwarf(binary) : NULL;
    return dwarf ? dwarf_getcfi(dwarf) : NULL;
}

const Pointers *image_pointers(Image *image) {
    if (!image->pointers)
        image->pointers = pointers_create(image->index->binary);
    return image->pointers;
}
