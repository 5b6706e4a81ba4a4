"""Times Lutra against other runtimes. benchmarks/compare.py is the command."""

import os

# Set before any peer is imported, and passed on to every process that is started.
os.environ.update(
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_OFFLINE="1",
    ORT_DISABLE_TELEMETRY="1",
)
