"""Audio processing, text processing and speech recognition, with no Django dependency."""
