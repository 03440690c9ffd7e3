# The programs through which the Python tests reach the library.
add_executable(model_driver model_driver.c)
target_link_libraries(model_driver PRIVATE layer_train)

add_executable(media_driver media_driver.c)
target_link_libraries(media_driver PRIVATE layer_data)

add_executable(video_driver video_driver.c)
target_link_libraries(video_driver PRIVATE layer_media)

add_executable(timm_driver timm_driver.c)
target_link_libraries(timm_driver PRIVATE layer_import)
