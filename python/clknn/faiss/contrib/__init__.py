"""The part of Faiss's `contrib` that flat indexes use."""
