saccade_add_module(doctor FOLDERS .)
