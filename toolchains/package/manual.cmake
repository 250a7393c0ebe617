# Writes the man page, with each command's options from its --help. It runs at install time, with
# `program` (a command line), `template` and `page` set.

# A cross-built program may have no emulator to run it.
set(options ".SH OPTIONS\n.B saccade\n.I COMMAND\n.B \\-\\-help\nlists them.\n")
execute_process(COMMAND ${program} --help RESULT_VARIABLE status OUTPUT_VARIABLE overview)
if(status EQUAL 0)
  set(options "")
  string(REGEX MATCHALL "\n  [a-z]+" commands "${overview}")
  foreach(command IN LISTS commands)
    string(STRIP "${command}" command)
    execute_process(COMMAND ${program} ${command} --help OUTPUT_VARIABLE help)
    string(REPLACE "\\" "\\e" help "${help}")
    string(REPLACE "-" "\\-" help "${help}")
    string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" help "${help}")
    string(TOUPPER ${command} heading)
    string(APPEND options ".SH SACCADE ${heading}\n.nf\n${help}.fi\n")
  endforeach()
endif()
string(STRIP "${options}" options)
configure_file(${template} ${page} @ONLY)
