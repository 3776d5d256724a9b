"""The minimum contributor count of any published group."""

# The minimum number of contributors behind any public label, count or position.
ANONYMITY_THRESHOLD = 5
