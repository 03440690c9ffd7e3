# Decoding video, BMP and PNM. Only FFmpeg's headers are used here: its libraries are loaded on first use.
if(VIT22_VIDEO)
  pkg_check_modules(ffmpeg libavformat>=59.27 libavcodec libavutil libswscale)
  if(ffmpeg_FOUND)
    set(can_decode_video ON)
  else()
    message(WARNING "Without FFmpeg 5.1 or later, videos, BMP and PNM cannot be read. Install libavformat-dev, "
                    "libavcodec-dev and libswscale-dev (Debian), or ffmpeg (Homebrew).")
  endif()
endif()

if(can_decode_video)
  include_directories(SYSTEM ${ffmpeg_INCLUDE_DIRS})
  load_on_first_use(ffmpeg.c "${ffmpeg_libavformat_LIBDIR}" "")
  set(left_out video_absent.c)
else()
  set(left_out bitmap_unpack.c ffmpeg.c video.c video_decoder.c video_finder.c video_packets.c video_picture.c
               video_plan.c)
endif()
list(TRANSFORM left_out PREPEND src/media/)
set_source_files_properties(${left_out} PROPERTIES HEADER_FILE_ONLY ON)
