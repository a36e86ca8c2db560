#include "binary/references.h"

void references_scan(const Binary *binary, Extent code, GArray *references) {
    const Machine *machine = binary_machine(binary);
    CodeRange range = binary_code_around(binary, code.start);
    Reference reference;
    for (uint64_t at = code.start; machine->next_reference(&range, &at, code.end, &reference);) {
        if (binary_segment_at(binary, reference.target))
            g_array_append_val(references, reference);
    }
}
