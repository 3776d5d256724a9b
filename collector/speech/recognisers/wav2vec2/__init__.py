"""The wav2vec2 CTC back end."""
