# What reads manifests and tar shards. Sets source_libraries, for the format layer.
# Only libarchive's headers are used here: the library is loaded on first use.
if(APPLE) # Homebrew keeps it out of the usual folders
  list(APPEND CMAKE_PREFIX_PATH /opt/homebrew/opt/libarchive /usr/local/opt/libarchive)
endif()
pkg_check_modules(archive REQUIRED libarchive>=3.2)
set_source_files_properties(src/format/tar.c PROPERTIES INCLUDE_DIRECTORIES "${archive_INCLUDE_DIRS}"
                            COMPILE_DEFINITIONS ARCHIVE_FOLDER="${archive_LIBDIR}")

# libcsv has no pkg-config file. It lies beside the libraries that have.
find_path(CSV_INCLUDE_DIR csv.h HINTS ${formats_jansson_INCLUDEDIR})
find_library(CSV_LIBRARY csv HINTS ${formats_jansson_LIBDIR})
if(NOT CSV_INCLUDE_DIR OR NOT CSV_LIBRARY)
  message(FATAL_ERROR "libcsv is missing. Install libcsv-dev (Debian) or libcsv (Homebrew).")
endif()
set_source_files_properties(src/format/delimited.c PROPERTIES INCLUDE_DIRECTORIES ${CSV_INCLUDE_DIR})

set(source_libraries ${CSV_LIBRARY} PkgConfig::unicode)
