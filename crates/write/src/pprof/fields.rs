//! The numbers of fields, as in pprof's `profile.proto`.

use crate::protobuf::messages;

messages! {
    profile {
        SAMPLE_TYPE = 1, SAMPLE = 2, MAPPING = 3, LOCATION = 4, FUNCTION = 5, STRING = 6,
        PERIOD_TYPE = 11, PERIOD = 12, COMMENT = 13,
    }
    value_type { TYPE = 1, UNIT = 2 }
    sample { LOCATIONS = 1, VALUES = 2, LABEL = 3 }
    label { KEY = 1, TEXT = 2, NUMBER = 3, UNIT = 4 }
    mapping {
        ID = 1, LIMIT = 3, FILE = 5, BUILD_ID = 6,
        HAS_FUNCTIONS = 7, HAS_FILES = 8, HAS_LINES = 9, HAS_INLINED = 10,
    }
    location { ID = 1, MAPPING = 2, ADDRESS = 3, LINE = 4 }
    line { FUNCTION = 1, LINE = 2 }
    function {
        ID = 1, NAME = 2, FILE = 4, START_LINE = 5,
        /// This and the rest are our own. They tell functions apart, and other readers skip them.
        START_COLUMN = 1000,
        IDENTITY = 1001,
        IS_SPECIAL = 1002,
        /// The file that defines it, where `FILE` is only that of some of its lines.
        HOME_FILE = 1003,
    }
}
