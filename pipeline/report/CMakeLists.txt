saccade_add_module(report FOLDERS . LIBRARIES system::cjson)
