#include "../fixtures/info_table_maps.h"
#include "units.h"

#include "names/sources/ipe_names.h"
#include "rts/files/ipe.h"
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
    CU_ASSERT_EQUAL(entry.closure_type, TYPE_FUN);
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

static size_t count_entries(const FakeProgram *program) {
    g_autoptr(GByteArray) file = fake_link(program);
    g_autoptr(Binary) binary = binary_from_bytes(bytes_of_array(file));
    g_autoptr(IpeMap) map = ipe_map_read(binary);
    return ipe_map_size(map);
}

// A small file may unpack a little over a megabyte. If the nodes that fail are charged for what
// they claim, nothing is left for the sound one after them.
UNIT_TEST(compressed_nodes_that_fail_use_up_the_budget) {
    for (int has_bad_nodes = 0; has_bad_nodes < 2; has_bad_nodes++) {
        g_auto(FakeProgram) program = fake_program();
        for (uint64_t size = MIB; has_bad_nodes && size >= 32; size /= 2) {
            const uint64_t node[] = {0,    1,         size / 32, FAKE_DATA, FAKE_DATA,
                                     size, FAKE_DATA, size,      0};
            fake_register(&program, fake_add_data(&program, node, sizeof node));
        }
        fake_add_map(&program, MAP_9_8_COMPRESSED);
        CU_ASSERT_EQUAL(count_entries(&program), has_bad_nodes ? 0 : 2);
    }
}

UNIT_TEST(a_node_that_is_registered_again_and_again_costs_no_more_than_its_file) {
    g_auto(FakeProgram) program = fake_program();
    uint64_t number = fake_add_data(&program, "8", 2);
    const uint64_t entry[] = {
        fake_add_function(&program), number, number, number, number, number, number};
    uint64_t list[1001] = {fake_add_data(&program, entry, sizeof entry)};
    for (size_t i = 1; i < 1000; i++)
        list[i] = list[0];
    uint64_t node = fake_add_data(&program, list, sizeof list);
    for (int i = 0; i < 1000; i++)
        fake_register(&program, node);
    size_t count = count_entries(&program);
    CU_ASSERT(count >= 1000 && count <= 4000);
}
