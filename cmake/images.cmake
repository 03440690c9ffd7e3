# The decoders of still images. Sets image_libraries, for the media layer.
pkg_check_modules(images REQUIRED IMPORTED_TARGET libjpeg libpng libexif)
set(image_libraries PkgConfig::images)
