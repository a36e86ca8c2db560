// The GHC eventlog's container, and the events of it that we write or read.
#pragma once

#include "base/bytes.h"

enum {
    EVENT_CREATE_THREAD = 0,
    EVENT_RUN_THREAD = 1,
    EVENT_STOP_THREAD = 2,
    EVENT_GC_START = 9,
    EVENT_GC_END = 10,
    EVENT_BLOCK_MARKER = 18,
    EVENT_USER_MESSAGE = 19,
    EVENT_GC_WORK = 21,
    EVENT_GC_DONE = 22,
    EVENT_CAPSET_CREATE = 25,
    EVENT_CAPSET_ASSIGN_CAPABILITY = 27,
    EVENT_RTS_IDENTIFIER = 29,
    EVENT_PROGRAM_ARGUMENTS = 30,
    EVENT_PROCESS_ID = 32,
    EVENT_WALL_CLOCK_TIME = 43,
    EVENT_THREAD_LABEL = 44,
    EVENT_CAPABILITY_CREATE = 45,
    EVENT_CAPABILITY_DELETE = 46,
    EVENT_HEAP_ALLOCATED = 49,
    EVENT_HEAP_SIZE = 50,
    EVENT_HEAP_LIVE = 51,
    EVENT_GC_STATISTICS = 53,
    EVENT_GC_SYNC = 54,
    EVENT_USER_MARKER = 58,
    EVENT_HEAP_PROFILE_BEGIN = 160,
    EVENT_COST_CENTRE = 161,
    EVENT_CENSUS_BEGIN = 162,
    EVENT_CENSUS_BAND = 164,
    EVENT_CENSUS_END = 165,
    EVENT_COST_CENTRE_SAMPLE = 167,
    EVENT_PROFILE_BEGIN = 168,
    EVENT_INFO_TABLE = 169,
    EVENT_USER_BINARY = 181,
    EVENT_END_OF_DATA = 0xffff,
};

enum {
    VARIABLE_SIZE = 0xffff,
    MAX_PAYLOAD_BYTES = 0xffff,
    NO_BLOCK_CAPABILITY = 0xffff,
    BLOCK_MARKER_BYTES = 24,
    GC_STATISTICS_BYTES = 58,
    PROCESS_CAPSET = 0,
    CLOCK_CAPSET = 1,
};

// Why a thread stopped.
enum { STOP_YIELDING = 3, STOP_FINISHED = 5, STOP_BLACK_HOLE = 8 };

typedef struct {
    uint16_t type;
    uint16_t capability; // of the block around it
    uint64_t time;
    Bytes payload;
} LogEvent;
