foreach(stem IN ITEMS camera controls device exposure format identity listing modes
                      queue raw_samples recovery setup startup stream system tegra_sensor timestamps)
  list(APPEND capture_sources ${CMAKE_CURRENT_LIST_DIR}/${stem}.c)
endforeach()
list(APPEND capture_sources ${PROJECT_SOURCE_DIR}/platform/tegra.c)
