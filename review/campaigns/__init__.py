"""The campaign editor: prompts, texts, consent, panel and regions."""
