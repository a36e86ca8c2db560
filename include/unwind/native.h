// Walking C frames, up to the Haskell code that called them or to the start of the thread.
#pragma once

#include "unwind/walk.h"

typedef struct {
    Registers registers;
    bool is_return_address; // else the code was interrupted at pc
} NativeCursor;

typedef enum {
    REACHED_HASKELL,     // the cursor is at the Haskell code's address and c_sp
    REACHED_INTERPRETER, // the cursor is in the interpreter's frame, which is not yet pushed
    REACHED_START,
    RAN_OUT,         // of the part of the C stack that was copied
    FOUND_NO_CALLER, // of a function in a file
    FOUND_NO_CODE,   // at an address that no file is mapped at
} NativeEnd;

NativeEnd native_unwind(const Walk *walk, NativeCursor *cursor);
// With a link register, a C function that LLVM's Haskell code has called may leave the C stack
// pointer as it was, and its snapshot then passes for one of Haskell code. This pushes such a
// function, and moves the cursor to its caller.
bool native_leave_frameless_function(const Walk *walk, NativeCursor *cursor);
// Moves the cursor from Haskell code or the interpreter to the scheduler that runs it.
bool native_leave_haskell(const Walk *walk, NativeCursor *cursor, NativeEnd reached);
