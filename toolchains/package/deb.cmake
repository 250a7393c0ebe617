# `cpack` makes one .deb with the program, the library and its headers.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Saccade authors" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION "The saccade program, and libsaccade with its headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION video)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/package/triggers)
file(WRITE ${CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA} "activate-noawait ldconfig\n")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
endif()

# dpkg-shlibdeps cannot see into a sysroot, nor find the package of a toolkit's libcudart.
find_program(SACCADE_SHLIBDEPS dpkg-shlibdeps)
if(SACCADE_SHLIBDEPS AND NOT CMAKE_CROSSCOMPILING AND SACCADE_CUDA_RUNTIME STREQUAL static)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
else()
  # Ubuntu's libjpeg and Debian's have different sonames.
  get_filename_component(jpeg_file ${jpeg_LIBRARY} REALPATH)
  set(jpeg_package libjpeg-turbo8)
  if(jpeg_file MATCHES "\\.so\\.62")
    set(jpeg_package libjpeg62-turbo)
  endif()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "libc6, libstdc++6, ${jpeg_package}, libpng16-16, libinih1, libcjson1")
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ffmpeg, libheif1, libtiff6 | libtiff5, libmicrohttpd12, \
libmosquitto1, gstreamer1.0-plugins-good, gstreamer1.0-plugins-bad, glib-networking")

include(CPack)
