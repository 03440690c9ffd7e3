# The decoders of still images. Sets image_libraries, for the media layer, and image_writers, for its tests.
option(VIT22_HEIF "Read HEIC and AVIF, if libheif's headers are there" ON)

pkg_check_modules(images REQUIRED IMPORTED_TARGET libjpeg libpng libexif)
set(image_libraries PkgConfig::images)

# Of the other libraries only the headers are used: they are loaded on first use.
function(load_on_first_use sources folder include_folders)
  list(TRANSFORM sources PREPEND src/media/)
  set_source_files_properties(${sources} PROPERTIES COMPILE_DEFINITIONS LIBRARY_FOLDER="${folder}"
                                                    INCLUDE_DIRECTORIES "${include_folders}")
endfunction()

pkg_check_modules(webp REQUIRED IMPORTED_TARGET libwebpdemux libwebpmux)
load_on_first_use(webp.c "${webp_libwebpdemux_LIBDIR}" "${webp_INCLUDE_DIRS}")

find_path(GIF_INCLUDE_DIR gif_lib.h REQUIRED)
find_library(GIF_LIBRARY gif) # a cross-compiler finds none
get_filename_component(gif_folder "${GIF_LIBRARY}" DIRECTORY)
load_on_first_use(gif.c "${gif_folder}" "${GIF_INCLUDE_DIR}")

set(image_writers PkgConfig::webp $<$<BOOL:${GIF_LIBRARY}>:${GIF_LIBRARY}>)
set(left_out)

pkg_check_modules(tiff IMPORTED_TARGET libtiff-4>=4.5)
if(tiff_FOUND)
  set(can_decode_tiff ON)
  load_on_first_use("tiff.c;tiff_file.c" "${tiff_LIBDIR}" "${tiff_INCLUDE_DIRS}")
  list(APPEND image_writers PkgConfig::tiff)
  list(APPEND left_out tiff_absent.c)
else()
  message(WARNING "Without libtiff 4.5 or later, TIFF cannot be read. Install libtiff-dev (Debian) or "
                  "libtiff (Homebrew).")
  list(APPEND left_out tiff.c tiff_file.c)
endif()

if(VIT22_HEIF)
  pkg_check_modules(heif IMPORTED_TARGET libheif>=1.15)
  if(heif_FOUND)
    set(can_decode_heif ON)
  else()
    message(WARNING "Without libheif 1.15 or later, HEIC and AVIF cannot be read. Install libheif-dev (Debian) or "
                    "libheif (Homebrew).")
  endif()
endif()
if(can_decode_heif)
  load_on_first_use(heif.c "${heif_LIBDIR}" "${heif_INCLUDE_DIRS}")
  list(APPEND image_writers PkgConfig::heif)
  list(APPEND left_out heif_absent.c)
else()
  list(APPEND left_out heif.c heif_boxes.c)
endif()

list(TRANSFORM left_out PREPEND src/media/)
set_source_files_properties(${left_out} PROPERTIES HEADER_FILE_ONLY ON)
