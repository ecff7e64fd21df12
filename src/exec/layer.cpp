// Keeps the layer's library from being empty.
