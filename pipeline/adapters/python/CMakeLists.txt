# The package is plain Python, with the library and the program beside it.

if(SKBUILD)
  # A wheel cannot hold links, so the library goes in once, under the name that the loader wants.
  set_target_properties(saccade_program PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  install(PROGRAMS $<TARGET_FILE:saccade_program> DESTINATION saccade)
  install(FILES $<TARGET_FILE:saccade_library> DESTINATION saccade
    RENAME libsaccade.so.${PROJECT_VERSION_MAJOR})
  return()
endif()

# With PYTHONPATH=build/python, the build is importable as it stands.
set(package ${PROJECT_BINARY_DIR}/python/saccade)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS saccade/*.py saccade/py.typed)
foreach(file IN LISTS modules ITEMS ../../saccade ../../libsaccade.so.${PROJECT_VERSION_MAJOR})
  get_filename_component(name ${file} NAME)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
