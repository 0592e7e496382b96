//! The field numbers of Perfetto's messages, as in its `protos/perfetto/trace`.

use crate::protobuf::messages;

messages! {
    trace { PACKET = 1 }
    packet {
        FTRACE_EVENTS = 1, CHROME_EVENTS = 5, CLOCK_SNAPSHOT = 6, TIMESTAMP = 8, SEQUENCE_ID = 10,
        TRACK_EVENT = 11, INTERNED_DATA = 12, SEQUENCE_FLAGS = 13, TRACE_STATS = 35,
        SYNC_MARKER = 36, PROFILE_PACKET = 37, COMPRESSED_PACKETS = 50, DEFAULTS = 59,
        TRACK_DESCRIPTOR = 60, PERF_SAMPLE = 66, SERVICE_EVENT = 69, FIRST_ON_SEQUENCE = 87,
        ZSTD_COMPRESSED_PACKETS = 133
    }

    track { UUID = 1, NAME = 2, PROCESS = 3, THREAD = 4, PARENT_UUID = 5, COUNTER = 8 }
    process { PID = 1, NAME = 6 }
    thread { PID = 1, TID = 2, NAME = 5 }
    counter { CATEGORIES = 2 }
    event {
        CATEGORY_IIDS = 3, ANNOTATIONS = 4, TYPE = 9, NAME_IID = 10, TRACK_UUID = 11,
        COUNTER_VALUE = 30, DOUBLE_COUNTER_VALUE = 44, FLOW_IDS = 47
    }
    annotation {
        NAME_IID = 1, BOOL = 2, UINT = 3, INT = 4, DOUBLE = 5, STRING = 6, POINTER = 7, NAME = 10, ENTRIES = 11, ITEMS = 12, STRING_IID = 17
    }

    interned {
        CATEGORIES = 1, EVENT_NAMES = 2, ANNOTATION_NAMES = 3, FUNCTION_NAMES = 5, FRAMES = 6,
        CALLSTACKS = 7, BUILD_IDS = 16, MAPPING_PATHS = 17, SOURCE_PATHS = 18, MAPPINGS = 19,
        ANNOTATION_STRINGS = 29
    }
    entry { IID = 1, TEXT = 2 }
    mapping { BUILD_ID = 2, PATH_IIDS = 7 }
    frame { FUNCTION_NAME_IID = 2, MAPPING_IID = 3, REL_PC = 4, SOURCE_PATH_IID = 5, LINE = 6 }
    callstack { FRAME_IIDS = 2 }

    defaults { PERF_SAMPLE = 12 }
    sample_defaults { TIMEBASE = 1 }
    timebase { NAME = 10 }
    sample { PID = 2, TID = 3, CALLSTACK_IID = 4, TIMEBASE_COUNT = 6 }
    profile { PROCESS_DUMPS = 5, CONTINUED = 6, INDEX = 7 }
    dump { PID = 1, SAMPLES = 2, TIMESTAMP = 9, HEAP_NAME = 11 }
    heap_sample { CALLSTACK_IID = 1, SIZE = 2, COUNT = 5 }
    snapshot { CLOCKS = 1 }
    clock { ID = 1, TIMESTAMP = 2 }

    bundle { CPU = 1, EVENT = 2 }
    ftrace { TIMESTAMP = 1, TID = 2, SWITCH = 4, WAKING = 20 }
    switch {
        PREV_COMM = 1, PREV_TID = 2, PREV_PRIORITY = 3, PREV_STATE = 4, NEXT_COMM = 5, NEXT_TID = 6,
        NEXT_PRIORITY = 7
    }
    waking { COMM = 1, TID = 2, PRIORITY = 3, TARGET_CPU = 5 }

    chrome_events { METADATA = 2 }
    metadata { NAME = 1, STRING = 2 }
    stats { BUFFERS = 1 }
    buffer_stats { PACKET_LOSS = 19 }
}

/// The values of [`event::TYPE`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum EventType {
    Begin = 1,
    End = 2,
    Instant = 3,
    Counter = 4,
}
