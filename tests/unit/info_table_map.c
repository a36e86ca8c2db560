#include "../fixtures/info_table_maps.h"
#include "units.h"

#include "names/ipe_names.h"
#include "rts/ipe.h"
#include "rts/layout.h"

static void check_layout(MapLayout layout) {
    g_auto(FakeProgram) program = fake_program();
    MappedCode code = fake_add_map(&program, layout);
    g_autoptr(GByteArray) file = fake_link(&program);
    g_autoptr(Binary) binary = binary_from_bytes(bytes_of_array(file));
    g_autoptr(IpeMap) map = ipe_map_read(binary);
    IpeEntry entry;
    CU_ASSERT_EQUAL(ipe_map_size(map), 2);
    CU_ASSERT_FATAL(ipe_map_find(map, code.function, &entry));
    CU_ASSERT_EQUAL(entry.closure_type, TYPE_FUNCTION);
    CHECK_TEXT(entry.table_name, "$wparse_info");
    CHECK_TEXT(entry.haskell_type, "Text -> Row");
    CHECK_TEXT(entry.span, "12:1-30");

    // A return point with no label is named after its procedure.
    Frame frame = {0};
    ipe_name(map, code.return_point, code.function, &frame);
    CHECK_TEXT(frame.name, "Data.Row.parse");
    CHECK_TEXT(frame.source, "src/Data/Row.hs");
    CHECK_TEXT(frame.package, layout >= MAP_9_10_1 ? "rows" : NULL);
    CU_ASSERT_EQUAL(frame.line, 12);
    frame_clear(&frame);
    ipe_name(map, code.unmapped + 1, code.unmapped, &frame);
    CHECK_TEXT(frame.name, NULL);
}

UNIT_TEST(layout_of_9_2) {
    check_layout(MAP_9_2);
}

UNIT_TEST(layout_of_9_4) {
    check_layout(MAP_9_4);
}

UNIT_TEST(layout_of_9_6) {
    check_layout(MAP_9_6);
}

UNIT_TEST(layout_of_9_8) {
    check_layout(MAP_9_8);
    check_layout(MAP_9_8_COMPRESSED);
}

UNIT_TEST(layout_of_9_10_1) {
    check_layout(MAP_9_10_1);
}

UNIT_TEST(layout_of_9_10_2) {
    check_layout(MAP_9_10_2);
    check_layout(MAP_9_10_2_COMPRESSED);
}

UNIT_TEST(layout_after_9_14) {
    check_layout(MAP_AFTER_9_14);
}

UNIT_TEST(other_initializers_are_no_maps) {
    g_auto(FakeProgram) program = fake_program();
    fake_add_function(&program);
    const uint64_t others[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    fake_register(&program, fake_add_data(&program, others, sizeof others));
    g_autoptr(GByteArray) file = fake_link(&program);
    g_autoptr(Binary) binary = binary_from_bytes(bytes_of_array(file));
    g_autoptr(IpeMap) map = ipe_map_read(binary);
    CU_ASSERT_EQUAL(ipe_map_size(map), 0);
}
