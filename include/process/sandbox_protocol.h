// What the two sides of the sandbox agree on.
#pragma once

// The child's argv[0], by which it knows what it is.
#define SANDBOX_PROCESS_NAME "ghc-spy-names"
#define SANDBOX_FIRST_DESCRIPTOR 3
// Its CPU time, a bit for each descriptor that it has been given, and the request.
#define SANDBOX_INPUT_TYPE "(tuv)"
