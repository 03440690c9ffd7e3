# What reads manifests and tar shards. Sets source_libraries, for the format layer.
set(source_libraries)
