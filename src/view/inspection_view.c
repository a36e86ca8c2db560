#include "view/inspection_view.h"

#include "export/json.h"
#include "profile/amounts.h"
#include "view/terminal.h"

static bool is_threaded(const Inspection *inspection) {
    return strstr(or_empty(inspection->way), "_thr");
}

static bool is_profiled(const Inspection *inspection) {
    return g_str_has_suffix(or_empty(inspection->way), "_p") ||
           strstr(or_empty(inspection->way), "_p_");
}

static double share(const Inspection *inspection, uint64_t count) {
    return percent_of(count, inspection->probes);
}

static void print_sources(const Inspection *inspection) {
    print_heading("Sources of names");
    if (inspection->mapped_tables)
        print_line(STYLE_PLAIN, "  info-table map  %s tables in %s modules",
                   spell_count(inspection->mapped_tables).text,
                   spell_count(inspection->mapped_modules).text);
    else
        print_line(STYLE_FAINT, "  info-table map  none");
    print_line(inspection->has_dwarf ? STYLE_PLAIN : STYLE_FAINT, "  DWARF           %s",
               !inspection->has_dwarf       ? "none"
               : inspection->has_debug_file ? "in a separate file"
                                            : "in the file");
    print_line(STYLE_PLAIN, "  symbols         %s in code%s", spell_count(inspection->symbols).text,
               !inspection->is_stripped     ? ""
               : inspection->has_debug_file ? ", from a separate file"
                                            : "; the file is stripped");
    if (!inspection->is_stripped || inspection->has_debug_file)
        return;
    print_line(STYLE_PLAIN, "  archives        %s found; %s symbols recovered",
               spell_count(inspection->archives).text,
               spell_count(inspection->recovered_symbols).text);
    print_line(STYLE_PLAIN, "  module records  %s stretches of code with a guessed module",
               spell_count(inspection->guessed_spans).text);
}

void inspection_print_text(const Inspection *inspection) {
    print_line(STYLE_HEADING, "%s", inspection->path);
    g_autoptr(GString) build = g_string_new(NULL);
    g_string_printf(build, "GHC %s", inspection->version ? inspection->version : "(unknown)");
    if (inspection->way)
        g_string_append_printf(build, ", %s%s (%s)",
                               is_threaded(inspection) ? "threaded" : "not threaded",
                               is_profiled(inspection) ? ", profiled" : "", inspection->way);
    if (inspection->haskell_libraries)
        g_string_append_printf(build, ", with %zu shared Haskell libraries",
                               inspection->haskell_libraries);
    print_line(STYLE_PLAIN, "%s; build id %s", build->str, inspection->build_id);
    print_sources(inspection);

    const uint64_t *counts = inspection->by_quality;
    print_heading("What they cover, of the Haskell code in this file");
    print_line(STYLE_PLAIN,
               "  %.0f%% by function, %.0f%% by module, %.0f%% by guessed module, %.0f%% not at "
               "all; %.0f%% has a source position",
               share(inspection, counts[NAME_EXACT]), share(inspection, counts[NAME_MODULE]),
               share(inspection, counts[NAME_GUESSED]), share(inspection, counts[NAME_UNKNOWN]),
               share(inspection, inspection->with_source));

    print_heading("Sampling");
    print_line(STYLE_PLAIN, "  BPF     %s",
               inspection->bpf_refusal ? inspection->bpf_refusal : "permitted");
    print_line(STYLE_PLAIN, "  ptrace  %s",
               inspection->ptrace_refusal ? inspection->ptrace_refusal : "permitted");
    if (inspection->advice->len > 0)
        print_heading("For a better profile");
    FOR_EACH (const char *, line, inspection->advice)
        print_line(STYLE_COOL, "- %s", line);
}

static json_t *permission_of(const char *refusal) {
    return json_pack("{sb so}", "permitted", !refusal, "reason", json_text(refusal));
}

void inspection_print_json(const Inspection *inspection) {
    json_t *coverage = json_pack("{sf}", "source", share(inspection, inspection->with_source));
    for (NameQuality quality = 0; quality < NAME_QUALITY_COUNT; quality++)
        json_object_set_new(coverage, name_quality_name(quality),
                            json_real(share(inspection, inspection->by_quality[quality])));
    json_t *sources =
        json_pack("{so so sb sb so so so so}", "info_tables", json_count(inspection->mapped_tables),
                  "info_table_modules", json_count(inspection->mapped_modules), "dwarf",
                  inspection->has_dwarf, "debug_file", inspection->has_debug_file, "symbols",
                  json_count(inspection->symbols), "archives", json_count(inspection->archives),
                  "recovered_symbols", json_count(inspection->recovered_symbols), "guessed_spans",
                  json_count(inspection->guessed_spans));
    json_write(json_pack("{so so so so sb sb sb sb so so s{so so} so}", "path",
                         json_text(inspection->path), "build_id", json_text(inspection->build_id),
                         "ghc_version", json_text(inspection->version), "way",
                         json_text(inspection->way), "threaded", is_threaded(inspection),
                         "profiled", is_profiled(inspection), "dynamic",
                         inspection->haskell_libraries > 0, "stripped", inspection->is_stripped,
                         "sources", sources, "coverage_percent", coverage, "sampling", "bpf",
                         permission_of(inspection->bpf_refusal), "ptrace",
                         permission_of(inspection->ptrace_refusal), "advice",
                         json_texts(inspection->advice)),
               stdout, true);
}
