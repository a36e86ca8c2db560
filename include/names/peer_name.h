// What a peer is called.
#pragma once

#include "base/text.h"

#include "peer.h"

// Such as "10.0.0.5:5432", "pipe" or "child git"; NULL if it is not known.
Text peer_name(const Peer *peer);
