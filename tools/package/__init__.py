"""Makes the packages from a finished build. Call it as `./dev package`."""
