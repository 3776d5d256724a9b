import os

# These libraries report to their makers by default, and read the switch as they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# The hub's client prefers this variable to a timeout argument, and a very large value raises
# OverflowError in its HTTP library.
os.environ["HF_HUB_ETAG_TIMEOUT"] = "300"
