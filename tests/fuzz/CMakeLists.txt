# libFuzzer targets.
