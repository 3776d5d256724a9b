"""The Diagnostic Rhyme Test (DRT): a forced choice between two rhyming words."""
