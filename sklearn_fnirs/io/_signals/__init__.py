"""From a recording to clean signals: marks, filters and epochs."""
