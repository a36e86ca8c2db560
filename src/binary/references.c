#include "binary/references.h"

void references_scan(const Binary *binary, Extent code, GArray *references) {
    const Machine *machine = binary_machine(binary);
    Bytes bytes = binary_from(binary, code.start);
    Reference reference;
    for (size_t offset = 0;
         machine->next_reference(bytes, code.start, code.end - code.start, &offset, &reference);) {
        if (binary_segment_at(binary, reference.target))
            g_array_append_val(references, reference);
    }
}
