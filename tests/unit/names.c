#include "units.h"

#include "names/recovery/recovered_names.h"
#include "names/sources/symbol_names.h"
#include "names/spelling.h"
#include "names/zcode.h"

static char *spelled(const char *symbol) {
    g_auto(HaskellSymbol) parsed = {0};
    if (!haskell_symbol_parse(symbol, &parsed))
        return NULL;
    g_autofree char *binding = spell_binding(parsed.name);
    g_auto(Text) package = spell_package(parsed.unit);
    Frame frame = {0};
    frame_name_haskell(&frame, parsed.module, binding);
    char *name = g_strdup_printf("%s in %s", frame.name, package);
    frame_clear(&frame);
    return name;
}

UNIT_TEST(decodes_every_escape) {
    CHECK_NEW_TEXT(zcode_decode("zazbzczdzezgzhzizlzmznzpzqzrzsztzuzvzz"), "&|^$=>#.<-!+'\\/*_%z");
    CHECK_NEW_TEXT(zcode_decode("ZLZRZMZNZCZZ"), "()[]:Z");
    CHECK_NEW_TEXT(zcode_decode("Z0TZ3TZ1HZ2H"), "()(,,)(# #)(#,#)");
    CHECK_NEW_TEXT(zcode_decode("z3bbUz0e9U"), "λé");
}

UNIT_TEST(refuses_what_is_no_encoding) {
    static const char *const bad[] = {"z", "zx", "Zq", "z3bb", "z0U", "z0d800U", "Z999999T", "a_b"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        CHECK_NEW_TEXT(zcode_decode(bad[i]), NULL);
}

UNIT_TEST(spells_symbols_as_their_source_does) {
    static const char *const cases[][2] = {
        {"containerszm0zi6zi7_DataziMapziInternal_insert_info",
         "Data.Map.Internal.insert in containers"},
        {"aesonzm2zi1zmAbC9_DataziAeson_zdwzdsdecode_info", "Data.Aeson.decode in aeson"},
        {"ghczmprim_GHCziClasses_zaza_info", "GHC.Classes.&& in ghc-prim"},
        {"base_GHCziBase_zpzpzuzdszpzp_info", "GHC.Base.++ in base"},
        {"Main_zdfShowRowzuzdcshow_info", "Main.show (instance Show Row) in main"},
        {"_Shop_zdwpriceItems_r3lC_entry", "Shop.priceItems in main"},
        {"_DataziRow_go_r3lp_entry", "Data.Row.go in main"},
        {"base_GHCziMaybe_Just_con_info", "GHC.Maybe.Just in base"},
        {"ZCMain_main_info", "Main.main in main"},
        {"Main_lvl3_info", "Main (local code) in main"},
        {"stg_ap_p_info", NULL},
        {"memcpy", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        CHECK_NEW_TEXT(spelled(cases[i][0]), cases[i][1]);
}

UNIT_TEST(tells_class_from_type_only_where_that_is_sure) {
    static const char *const cases[][2] = {
        {"$fMonadIO_$c>>=", ">>= (instance Monad IO)"},
        {"$fMonadIOT_$c>>=", ">>= (instance Monad IOT)"},
        {"$fMonadIOT_$cliftIO", "liftIO (instance MonadIO T)"},
        {"$fMonadStateT_$c>>", ">> (instance Monad StateT)"},
        {"$fToJSONValue_$ctoJSON", "toJSON (instance ToJSON Value)"},
        {"$fShow[]_$cshowsPrec", "showsPrec (instance Show [])"},
        {"$fShowMy_Row_$cshow", "show (instance Show My_Row)"},
        {"$fEqWord8_$c==", "== (instance Eq Word8)"},
        {"$fShowRow_$s$fShowMaybe_$cshow", "show (instance Show Maybe)"},
        {"$fShapeCircle_$carea", "area (instance Shape Circle)"},
        {"$fMonadLoggerApp_$clogLine", "logLine (instance MonadLoggerApp)"},
        {"$fMonadStateT", "(instance MonadStateT)"},
        {"$fOrdMap", "(instance Ord Map)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        CHECK_NEW_TEXT(spell_binding(cases[i][0]), cases[i][1]);
}

UNIT_TEST(floated_code_is_no_instance) {
    static const char *const cases[][2] = {
        {"$fArbitrary1KeyMap1", NULL},
        {"$fMonadIO1", NULL},
        {"$fShowInteger_jprintb", "jprintb"},
        {"$fShowInteger_go3", NULL},
        {"$fShowRow_lvl12", NULL},
        {"$fOrdRow_$sinsert", "insert"},
        {"$dMonad2", NULL},
        {"$fOccursAbs_$coccurs1", "occurs1"},
        {"$fApplicativeRow_$cliftA2", "liftA2 (instance Applicative Row)"},
        {"romanNumeral_$ssatisfy", "satisfy"},
        {"insert_$sgo4", "insert"},
        {"$fld:Name:nameId", "nameId"},
        {"$sel:nameId:Name", "nameId"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        CHECK_NEW_TEXT(spell_binding(cases[i][0]), cases[i][1]);
}

UNIT_TEST(owners_are_read_from_names) {
    static const char *const cases[][2] = {
        {"Shop.quote", "Shop.quote"},
        {"Shop (private 3fa1, under quote)", "Shop.quote"},
        {"Shop (private 3fa1, under (instance Show Row))", "Shop (instance Show Row)"},
        {"Shop (private 3fa1, under == (instance Eq (,)))", "Shop.== (instance Eq (,))"},
        {"Shop (private 3fa1, under quote, refund)", "Shop (shared by quote, refund)"},
        {"~Shop (private 3fa1)", "~Shop (private code)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Text) name = text_new(cases[i][0]);
        g_auto(Text) owner = frame_owner(&(Frame){name, .quality = NAME_MODULE});
        CHECK_TEXT(owner, cases[i][1]);
    }
}

UNIT_TEST(demangles_foreign_symbols) {
    static const char *const cases[][2] = {
        {"_ZN6plugin5churnIiEET_S1_", "plugin::churn<int>"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_RNvCs15kBYyAo9fc_7mycrate7example", "mycrate::example"},
        {"ghczuwrapperZC0ZCmainZCMainZCstrlen", "strlen (capi wrapper)"},
        {"zdmainzdMainzdMainzumakeCallback", "Main.makeCallback (callback wrapper)"},
        {"zdiv", "zdiv"},
        {"sort.part.0", "sort"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Text) name = symbol_demangled(cases[i][0]);
        CHECK_TEXT(name, cases[i][1]);
    }
}

UNIT_TEST(a_damaged_cache_is_refused) {
    g_autoptr(NameList) list = name_list_create();
    name_list_add_symbol(list, (Symbol){0x1000, "Main_go_info", 32});
    name_list_add_module(list, (Extent){0x1000, 0x2000}, "rows-1.0", "Data.Row", true);
    g_autoptr(GBytes) encoded = name_list_encode(list, 7);
    g_autoptr(RecoveredNames) names = recovered_names_decode(encoded);
    CHECK_TEXT(g_array_index(names->guesses, ModuleSpan, 0).module, "Data.Row");
    for (size_t size = 0; size < g_bytes_get_size(encoded); size++) {
        g_autoptr(GBytes) cut = g_bytes_new_from_bytes(encoded, 0, size);
        g_autoptr(RecoveredNames) damaged = recovered_names_decode(cut);
        CU_ASSERT_PTR_NULL(damaged);
    }
}
