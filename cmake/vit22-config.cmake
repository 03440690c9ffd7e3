# find_package(vit22) gives vit22::vit22, the shared library, and vit22::static.
include("${CMAKE_CURRENT_LIST_DIR}/vit22-targets.cmake")
