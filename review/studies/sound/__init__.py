"""Signal processing for stimuli, independent of Django."""
