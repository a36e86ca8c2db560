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

static double share(const Coverage *coverage, uint64_t count) {
    return percent_of(count, coverage->probes);
}

static void print_coverage(const char *title, const Coverage *coverage, bool has_some_source) {
    const uint64_t *counts = coverage->by_quality;
    double source = share(coverage, coverage->with_source);
    g_autofree char *with_source =
        has_some_source && source < 1 ? g_strdup("under 1") : g_strdup_printf("%.0f", source);
    if (coverage->probes > 0)
        print_line(STYLE_PLAIN,
                   "  %-16s %.0f%% by name, %.0f%% as private, %.0f%% by module only, %.0f%% by a "
                   "guess, %.0f%% not at all; %s%% has a source position",
                   title, share(coverage, counts[NAME_EXACT]), share(coverage, coverage->private),
                   share(coverage, counts[NAME_MODULE] - coverage->private),
                   share(coverage, counts[NAME_GUESSED]), share(coverage, counts[NAME_UNKNOWN]),
                   with_source);
}

static void print_runtime(const Inspection *inspection) {
    const RuntimeSettings *settings = &inspection->settings;
    if (!inspection->has_settings)
        return;
    print_heading("Runtime settings");
    print_line(STYLE_PLAIN, "  capabilities (-N)  %u", settings->capabilities);
    print_line(STYLE_PLAIN, "  nursery (-A)       %s for each",
               spell_weight(settings->nursery_bytes, UNIT_BYTES).text);
    print_line(STYLE_PLAIN, "  collector          %s, %s, %u generations",
               collector_kind_name(settings->collector),
               settings->collects_in_parallel ? "parallel" : "not parallel", settings->generations);
    print_line(STYLE_PLAIN, "  idle GC (-I)       %s",
               settings->idle_gc_delay
                   ? spell_weight(settings->idle_gc_delay, UNIT_NANOSECONDS).text
                   : "off");
    if (rts_options_policy_name(settings->rts_options))
        print_line(STYLE_PLAIN, "  -rtsopts           %s",
                   rts_options_policy_name(settings->rts_options));
    g_autoptr(GString) sparks = g_string_new(NULL);
    for (size_t i = 0; inspection->has_sparks && i < SPARK_COUNT_KINDS; i++)
        g_string_append_printf(sparks, "%s%s %s", i ? ", " : "",
                               spell_count(inspection->sparks.counts[i]).text,
                               spark_count_names[i]);
    if (sparks->len > 0)
        print_line(STYLE_PLAIN, "  sparks             %s", sparks->str);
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
    if (inspection->exposed_symbols)
        print_line(STYLE_PLAIN, "  exposed         %s of them, by -fexpose-internal-symbols or -g3",
                   spell_count(inspection->exposed_symbols).text);
    if (inspection->sibling)
        print_line(STYLE_PLAIN, "  sibling         %s", inspection->sibling);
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

    bool has_some_source =
        inspection->own_coverage.with_source > 0 || inspection->mapped_tables > 0;
    print_heading("How the Haskell code in this file is named");
    print_coverage("all of it:", &inspection->coverage, has_some_source);
    print_coverage("its own modules:", &inspection->own_coverage, false);
    print_runtime(inspection);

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

// "private" is a part of "module".
static json_t *coverage_json(const Coverage *coverage) {
    json_t *json = json_pack("{sf sf}", "source", share(coverage, coverage->with_source), "private",
                             share(coverage, coverage->private));
    for (NameQuality quality = 0; quality < NAME_QUALITY_COUNT; quality++)
        json_object_set_new(json, name_quality_name(quality),
                            json_real(share(coverage, coverage->by_quality[quality])));
    return json;
}

static json_t *sibling_json(const Inspection *inspection) {
    SiblingScore score = inspection->sibling_score;
    return inspection->sibling
               ? json_pack("{so so so}", "functions", json_count(score.described), "paired",
                           json_count(score.paired), "same_code", json_count(score.same_code))
               : json_null();
}

static json_t *settings_json(const Inspection *inspection) {
    const RuntimeSettings *settings = &inspection->settings;
    if (!inspection->has_settings)
        return json_null();
    return json_pack("{so so so so sb so so}", "capabilities", json_count(settings->capabilities),
                     "nursery_bytes", json_count(settings->nursery_bytes), "generations",
                     json_count(settings->generations), "idle_gc_nanoseconds",
                     json_count(settings->idle_gc_delay), "parallel_gc",
                     settings->collects_in_parallel, "collector",
                     json_text(collector_kind_name(settings->collector)), "rts_options",
                     json_text(rts_options_policy_name(settings->rts_options)));
}

static json_t *sparks_json(const Inspection *inspection) {
    json_t *json = inspection->has_sparks ? json_object() : json_null();
    for (size_t i = 0; inspection->has_sparks && i < SPARK_COUNT_KINDS; i++)
        json_object_set_new(json, spark_count_names[i], json_count(inspection->sparks.counts[i]));
    return json;
}

void inspection_print_json(const Inspection *inspection) {
    json_t *coverage = coverage_json(&inspection->coverage);
    json_t *sources =
        json_pack("{so so sb sb so so so so}", "info_tables", json_count(inspection->mapped_tables),
                  "info_table_modules", json_count(inspection->mapped_modules), "dwarf",
                  inspection->has_dwarf, "debug_file", inspection->has_debug_file, "symbols",
                  json_count(inspection->symbols), "archives", json_count(inspection->archives),
                  "recovered_symbols", json_count(inspection->recovered_symbols), "guessed_spans",
                  json_count(inspection->guessed_spans));
    json_object_set_new(sources, "exposed_symbols", json_count(inspection->exposed_symbols));
    json_object_set_new(sources, "sibling", sibling_json(inspection));
    json_write(json_pack("{so so so so sb sb sb sb so so s{so so} so so so so}", "path",
                         json_text(inspection->path), "build_id", json_text(inspection->build_id),
                         "ghc_version", json_text(inspection->version), "way",
                         json_text(inspection->way), "threaded", is_threaded(inspection),
                         "profiled", is_profiled(inspection), "dynamic",
                         inspection->haskell_libraries > 0, "stripped", inspection->is_stripped,
                         "sources", sources, "coverage_percent", coverage, "sampling", "bpf",
                         permission_of(inspection->bpf_refusal), "ptrace",
                         permission_of(inspection->ptrace_refusal), "advice",
                         json_texts(inspection->advice), "own_coverage_percent",
                         coverage_json(&inspection->own_coverage), "settings",
                         settings_json(inspection), "sparks", sparks_json(inspection)),
               stdout, true);
}
