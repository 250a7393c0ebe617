saccade_add_module(doctor FOLDERS . LIBRARIES system::cjson)
