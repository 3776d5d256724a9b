"""The page and API that listeners use."""
