// A program's code and static data as they were loaded, read from its files. The process may have
// ended by the time that they are needed, and it overwrites each CAF that it evaluates.
#pragma once

#include "base/memory.h"
#include "binary/instructions.h"
#include "process/code_map.h"

typedef struct StaticData StaticData;

// All addresses are as the process has them.
StaticData *static_data_create(const CodeMap *map);
void static_data_destroy(StaticData *data);

// The bytes in the files, in which pointers have not been relocated.
Memory static_data_memory(StaticData *data);
// The pointer that is stored at `address`, also into another file; or 0.
uint64_t static_data_pointer(StaticData *data, uint64_t address);
bool static_data_is_code(StaticData *data, uint64_t address);
// Whether it is the code of a function, thunk or constructor.
bool static_data_is_entry(StaticData *data, uint64_t address);
bool static_data_instruction(StaticData *data, uint64_t address, Instruction *out);
// NULL unless a terminated string lies there.
const char *static_data_string(StaticData *data, uint64_t address);
