// The words that a program has in its own files. A route's fixed segments are among them, and what
// a client makes up, such as a user's name or a token, is not.
#pragma once

#include "binary/binary.h"

// A set of hashes.
GHashTable *program_words_create(void);
void program_words_add_binary(GHashTable *words, const Binary *binary);
// A word, or a pattern such as "/users/:id/orders".
void program_words_add_string(GHashTable *words, Bytes string);
// Whether the program has this segment of a path: by itself, or in a pattern after `previous`.
// That is empty if it was no word.
bool program_words_have(GHashTable *words, Bytes previous, Bytes segment);
